// Plain controls, and the one dialog that may lie over the map.

import { element } from "../../dom.js";
import { iconButton } from "./icons.js";

export function formatted(number, digits = 0) {
  return number.toLocaleString("en", { maximumFractionDigits: digits });
}

export function button(text, onclick, properties = {}) {
  return element("button", { type: "button", class: "rotlab-button", onclick, ...properties }, text);
}

/** `choices` has the text for each value. */
export function dropdown(label, choices, value, onChoose = () => {}) {
  const options = Object.entries(choices).map(([key, text]) => element("option", { value: key }, text));
  const select = element("select", { "aria-label": label, title: label, onchange: () => onChoose(select.value) }, ...options);
  select.value = value;
  return select;
}

export function textInput(label, value, properties = {}) {
  return element("input", { "aria-label": label, value, spellcheck: false, autocomplete: "off", ...properties });
}

export function numberInput(label, value, properties = {}) {
  return textInput(label, value ?? "", { type: "number", step: "any", ...properties });
}

export function field(label, ...controls) {
  return element("div", { class: "rotlab-field" }, element("span", {}, label), element("div", {}, ...controls));
}

export function note(...text) {
  return element("p", { class: "rotlab-note" }, ...text);
}

export class Dialog {
  constructor() {
    this.node = element("div", { class: "rotlab-dialog", role: "dialog", hidden: "" });
  }

  get isOpen() {
    return !this.node.hidden;
  }

  /** With an `action`, a button of that name calls `onSubmit` and closes the dialog, unless that gives false. */
  open(title, children, action = null, onSubmit = null) {
    const onsubmit = (event) => {
      event.preventDefault();
      if (onSubmit() !== false) this.close();
    };
    const heading = element("header", {}, element("strong", {}, title), iconButton("dismiss", "Close", () => this.close()));
    const submit = action && element("button", { class: "rotlab-button rotlab-primary" }, action);
    const body = action ? [element("form", { onsubmit }, ...children, element("footer", {}, submit))] : children;
    this.node.replaceChildren(heading, ...body);
    this.node.setAttribute("aria-label", title);
    this.node.hidden = false;
    const first = this.node.querySelector("input, select") ?? this.node.querySelector(".rotlab-button:enabled");
    first?.focus({ preventScroll: true });
    first?.select?.();
  }

  close() {
    // Closing must not drop the keyboard's focus on the notebook.
    if (this.node.contains(document.activeElement)) this.node.closest("[tabindex]").focus({ preventScroll: true });
    this.node.hidden = true;
    this.node.replaceChildren();
  }
}
