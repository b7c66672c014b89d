import { element } from "../../dom.js";

const PATHS = {
  accept: "M3.5 8.5l3 3 6-7",
  reject: "M4 4l8 8M12 4l-8 8",
  dismiss: "M4 4l8 8M12 4l-8 8",
  closer: "M8 3v10M3 8h10",
  further: "M3 8h10",
  whole: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  keys: "M1.5 4h13v8h-13zM4.5 6.8h0M8 6.8h0M11.5 6.8h0M5.5 9.5h5",
  pan: "M3.5 2.5l9.5 4.5-4.2 1.6L7.2 13z",
  box: "M6.5 2l7.5 4.5-4.5 7.5L2 9.5z",
  circle: "M8 2.5a5.5 5.5 0 1 0 .01 0",
  add: "M8 3v10M3 8h10",
  area: "M2.5 5.5l6-3 5 4-2 7h-8z",
  patch: "M2.5 2.5h11v11h-11zM5.3 8.3l2 2 3.5-4.3",
  undo: "M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  options: "M2.5 5h11M2.5 11h11M6 3v4M10.5 9v4",
  display: "M8 2.5a5.5 5.5 0 1 0 .01 0M8 2.5v11M8 6h4.5M8 10h4.5",
  rename: "M3 13l.7-3L10.8 3l2.2 2.2-7 7.1z",
  folder: "M2 4h4.3l1.4 1.7H14V13H2z",
  file: "M2.5 3h11v10h-11zM2.5 11l3.5-3.5 3 3 1.7-1.7 2.8 2.7",
};

export function icon(name) {
  const holder = element("span");
  holder.innerHTML = `<svg viewBox="0 0 16 16" aria-hidden="true"><path d="${PATHS[name]}"/></svg>`;
  return holder.firstChild;
}

/** A button that shows only an icon. */
export function iconButton(name, label, onclick) {
  return element("button", { type: "button", class: `rotlab-${name}`, title: label, "aria-label": label, onclick }, icon(name));
}
