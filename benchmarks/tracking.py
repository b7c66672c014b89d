"""Tracking: accuracy on generated sequences and on OTB "Toy", and frame rate beside OpenCV's CSRT."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

import rotlab
from rotlab.samples.sequences import FRAME_SHAPE, exposed, paste, texture, wandering

from .harness import best_time, one_core, report

FRAMES = 80
GAP = range(36, 46)
SEEDS = range(3)


@dataclass(frozen=True)
class Scene:
    """A generated 640 x 480 sequence. By default a textured 64 px square turns up to 10 degrees a frame."""

    side: int = 64
    grain: float = 1.5
    photograph: bool = False  # target and floor are cut from aerial photographs
    colour: bool = False
    is_round: bool = False
    margin: int = 0  # of background in the region, on each side
    speed: float = 1
    zoom: float = 1
    noise: float = 3
    light: float = 0  # the depth of a moving wave of shade
    morph: float = 0  # how much of another texture the target has become by the end
    cover: float = 0  # the share of the target's width behind a card during the gap
    leaves: bool = False  # it is absent during the gap, and returns elsewhere at another angle and size
    likeness: float = 0  # the correlation with it of five objects on the floor

    def poses(self, seed: int) -> np.ndarray:
        poses = wandering(FRAMES, FRAME_SHAPE, turn=10, zoom=self.zoom, seed=seed)
        poses[:, :2] = poses[0, :2] + self.speed * (poses[:, :2] - poses[0, :2])
        if self.leaves:
            poses[GAP.stop :] = (*FRAME_SHAPE, 137, 0) + poses[GAP.stop :] * (-1, -1, 1, 1.15)
        return poses

    def region(self, seed: int) -> rotlab.Region:
        side, (row, col) = self.side + 2 * self.margin, self.poses(seed)[0, :2]
        return (
            rotlab.Region.circle(row, col, side / 2) if self.is_round else rotlab.Region(row, col, side, side)
        )

    def frames(self, seed: int, data: Path) -> Iterator[np.ndarray]:
        random, bands = np.random.default_rng(seed), (3,) * self.colour

        def surface(*shape: int) -> np.ndarray:
            if not self.photograph:
                return texture((*shape, *bands), grain=self.grain, seed=random)
            with Image.open(random.choice(sorted((data / "aerial").glob("ucas_*.png")))) as image:
                pixels = np.asarray(image.convert("RGB" if self.colour else "L"), np.float32)
            corners = random.integers(0, np.subtract(pixels.shape[:2], shape), (4, 2))
            return max((pixels[y : y + shape[0], x : x + shape[1]] for y, x in corners), key=np.std).copy()

        def mixed(share: float, other: np.ndarray) -> np.ndarray:
            return 128 + share * (target - 128) + np.sqrt(1 - share**2) * (other - 128)

        side = self.side
        floor, card = surface(*FRAME_SHAPE), surface(2 * side, 2 * side) + 40
        target, last = surface(side, side), surface(side, side)
        radii = np.hypot(*(np.indices((side, side)) - (side - 1) / 2))
        cover = np.clip(side / 2 + 0.5 - radii, 0, 1) if self.is_round else np.ones((side, side))
        for place in [(45, 60), (45, 320), (45, 580), (435, 200), (435, 440)] * bool(self.likeness):
            paste(
                floor, mixed(self.likeness, surface(side, side)), cover, (*place, random.uniform(0, 360), 1)
            )
        for number, pose in enumerate(self.poses(seed)):
            scene = floor.copy()
            if not (self.leaves and number in GAP):
                paste(scene, mixed(np.cos(np.pi / 2 * self.morph * number / FRAMES), last), cover, pose)
            if self.cover and number in GAP:
                paste(
                    scene, card, np.ones(card.shape[:2]), (pose[0], pose[1] + side * (1.5 - self.cover), 0, 1)
                )
            shade = 1 - self.light * (1 + np.sin(np.arange(FRAME_SHAPE[1]) / 40 + number / 3)) / 2
            yield exposed(
                scene * shade.reshape(-1, *(1,) * self.colour).astype(np.float32), self.noise, random
            )


SCENES = {
    "plain": Scene(),
    "colour, disc": Scene(colour=True, is_round=True, cover=1.5),
    "fine texture": Scene(grain=0.6, leaves=True),
    "smooth texture": Scene(grain=4, cover=1.5),
    "photographs": Scene(photograph=True, margin=4, cover=1.5),
    "photographs, colour": Scene(photograph=True, colour=True, leaves=True),
    "24 px": Scene(side=24, leaves=True),
    "160 px": Scene(side=160, leaves=True),
    "noise 20": Scene(noise=20, leaves=True),
    "moving shade": Scene(light=0.7, leaves=True),
    "size 0.6 to 1.7": Scene(zoom=1.7, cover=1.5),
    "texture replaced": Scene(morph=1, leaves=True),
    "half covered": Scene(cover=0.5),
    "half covered, photographs": Scene(cover=0.5, photograph=True),
    "45% background": Scene(margin=11, leaves=True),
    "45% background, slow": Scene(margin=11, is_round=True, speed=0.05, cover=1.5),
    "look-alikes": Scene(likeness=0.85, leaves=True),
    "exact twins": Scene(likeness=1, cover=1.5),
}


def errors(scene: Scene, seed: int, data: Path) -> dict[str, np.ndarray]:
    path, truth = rotlab.track(scene.frames(seed, data), scene.region(seed)), scene.poses(seed)
    is_hidden = np.isin(np.arange(FRAMES), GAP) & (scene.leaves or scene.cover >= 1.5)
    found = path["found"].to_numpy()
    return {
        "px": np.hypot(path["row"] - truth[:, 0], path["col"] - truth[:, 1]).to_numpy()[found & ~is_hidden],
        "degrees": ((path["angle"].to_numpy() - truth[:, 2] + 180) % 360 - 180)[found & ~is_hidden],
        "size": (path["size_ratio"].to_numpy() / truth[:, 3] - 1)[found & ~is_hidden],
        "missed": ~found & ~is_hidden,
        "false": found & is_hidden,
        "delay": np.argmax([*found[GAP.stop :], True], keepdims=True),
    }


def summary(runs: list[dict[str, np.ndarray]]) -> dict[str, Any]:
    joined = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    return {f"RMS {name}": np.sqrt(np.mean(joined[name] ** 2)) for name in ("px", "degrees", "size")} | {
        "frames missed": joined["missed"].sum(),
        "found while hidden": joined["false"].sum(),
        "longest delay": joined["delay"].max(),
    }


def follow_with_rotlab(frames: list[np.ndarray], box: np.ndarray) -> np.ndarray:
    path = rotlab.track(frames, rotlab.Region(*centres(box), box[3], box[2]))
    return np.column_stack([path["row"], path["col"]])


def follow_with_csrt(frames: list[np.ndarray], box: np.ndarray) -> np.ndarray:
    tracker = cv2.TrackerCSRT.create()
    tracker.init(frames[0], tuple(map(round, box)))
    results = [tracker.update(frame) for frame in frames[1:]]
    return centres(np.array([box, *(found if is_found else [np.nan] * 4 for is_found, found in results)]))


def centres(boxes: np.ndarray) -> np.ndarray:
    """(row, col) from (left, top, width, height)."""
    return (boxes[..., :2] + (boxes[..., 2:] - 1) / 2)[..., ::-1]


def race(title: str, frames: list[np.ndarray], box: np.ndarray, truth: np.ndarray) -> None:
    """Both trackers on frames that are already in memory, with their set-up counted."""
    rows = []
    for name, follow in ("OpenCV CSRT", follow_with_csrt), ("rotlab", follow_with_rotlab):
        distances = np.hypot(*(follow(frames, box) - truth).T)
        rate = len(frames) / best_time(lambda follow=follow: follow(frames, box), repeats=2)
        rows.append({"tracker": name, "within 20 px": np.mean(distances <= 20), "frames/s": rate})
    report(title, [row | {"times CSRT": row["frames/s"] / rows[0]["frames/s"]} for row in rows])


def run(data: Path) -> None:
    with one_core():
        toy = data / "tracking" / "otb_toy"
        boxes = np.loadtxt((toy / "groundtruth_rect.txt").read_text().replace(",", " ").splitlines())
        boxes[:, :2] -= 1  # OTB counts pixels from 1
        frames = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(toy.glob("*.jpg"))]
        race("OTB Toy, one core", frames, boxes[0], centres(boxes))

        for name in ("plain", "colour, disc"):
            truth = SCENES[name].poses(0)[:, :2]
            box = np.array([*(truth[0, ::-1] - 31.5), 64, 64])
            race(f"Generated 640 x 480 ({name}), one core", list(SCENES[name].frames(0, data)), box, truth)

        rows = [
            {"scene": name} | summary([errors(scene, seed, data) for seed in SEEDS])
            for name, scene in SCENES.items()
        ]
        report(f"Generated sequences, {len(SEEDS)} of {FRAMES} frames each", rows)
