import { element } from "./dom.js";

function render({ model, el }) {
  const text = element("span");
  const dismiss = () => {
    // The button is about to be hidden, and the notebook would take over its focus and the next keys.
    el.closest(".rotlab").querySelector("[tabindex]")?.focus({ preventScroll: true });
    model.set("text", "");
    model.save_changes();
  };
  const button = element("button", { "aria-label": "Dismiss", onclick: dismiss }, "×");
  const banner = element("div", { class: "rotlab-error", role: "alert" }, text, button);
  const update = () => {
    text.textContent = model.get("text");
    banner.hidden = !text.textContent;
  };
  model.on("change:text", update);
  update();
  el.append(banner);
}

export default { render };
