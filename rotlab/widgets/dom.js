// Small helpers for building pages and for painting canvases in the notebook's theme.

/** An element. Strings among `children` stay text; properties named onclick and the like are listeners. */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

/** Set a node's children only when `key` changes, so that a control is not replaced while it is being used. */
export function rebuild(node, key, children) {
  const text = JSON.stringify(key);
  if (node.builtFrom !== text) node.replaceChildren(...children());
  node.builtFrom = text;
}

/** The value at `node` of a variable of theme.css, such as "accent", "text" or "font". */
export function themed(node, name) {
  return getComputedStyle(node).getPropertyValue(`--rotlab-${name}`).trim();
}

/** Size a canvas's pixels to its box, clear it, and return a context that draws in CSS pixels. */
export function freshContext(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  return context;
}

/** A function that asks for `paint` to run in the next frame, once however often it is called. */
export function oncePerFrame(paint) {
  let isAsked = false;
  return () => {
    if (isAsked) return;
    isAsked = true;
    requestAnimationFrame(() => {
      isAsked = false;
      paint();
    });
  };
}

/** Call `repaint` when `node` is resized or the theme changes. Returns a function that stops watching. */
export function watchAppearance(node, repaint) {
  const size = new ResizeObserver(repaint);
  const theme = new MutationObserver(repaint);
  size.observe(node);
  theme.observe(document.body, { attributeFilter: ["data-jp-theme-name", "data-vscode-theme-kind"] });
  return () => [size, theme].forEach((observer) => observer.disconnect());
}

/** The bytes of a DataView from the kernel as a typed array. The copy aligns them. */
export function typed(Type, view) {
  return new Type(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
}
