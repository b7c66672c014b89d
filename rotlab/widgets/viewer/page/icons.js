import { element } from "../../dom.js";

const PATHS = {
  accept: "M3.5 8.5l3 3 6-7",
  reject: "M4 4l8 8M12 4l-8 8",
  closer: "M8 3v10M3 8h10",
  further: "M3 8h10",
  whole: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  keys: "M1.5 4h13v8h-13zM4.5 6.8h0M8 6.8h0M11.5 6.8h0M5.5 9.5h5",
};

/** A button that shows only an icon. */
export function iconButton(name, label, onclick) {
  const button = element("button", { class: `rotlab-${name}`, title: label, "aria-label": label, onclick });
  button.innerHTML = `<svg viewBox="0 0 16 16" aria-hidden="true"><path d="${PATHS[name]}"/></svg>`;
  return button;
}

/** Accept and reject buttons for whichever hit `current` gives. A second press takes the verdict back. */
export function verdictButtons(review, current) {
  const giving = (status) => (event) => {
    event.stopPropagation();
    // The button may be about to go, and the keyboard's focus must not go with it.
    event.currentTarget.closest("[tabindex='0']").focus({ preventScroll: true });
    review.judge(current(), current().status === status ? "unreviewed" : status);
  };
  return [iconButton("accept", "Accept (A)", giving("accepted")), iconButton("reject", "Reject (R)", giving("rejected"))];
}
