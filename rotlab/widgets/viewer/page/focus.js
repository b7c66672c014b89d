// Keeping keys from the notebook, for which X cuts a cell and D twice deletes it.

/** Whether a key is the notebook's wherever the focus is: Ctrl+S, Shift+Enter and their like. */
function isNotebooks(event) {
  // AltGr and a Mac's Option type ordinary characters, such as brackets.
  const isTyped = event.key.length === 1 && (event.getModifierState("AltGraph") || !(event.ctrlKey || event.metaKey));
  const isChord = event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter");
  return (isChord && !isTyped) || /^F\d/.test(event.key);
}

/**
 * While the focus is in `root`, give keys to `onKey`, which says if it used one, and let only chords go on to the
 * notebook. Returns a function that stops this.
 */
export function keepKeys(root, onKey) {
  const onKeyDown = (event) => {
    if (!(root.closest(".rotlab") ?? root).contains(event.target)) return; // with the error banner
    const isEditing = event.target.matches("input:not([type=range])") && /^([acvxyz]|arrow.*)$/i.test(event.key);
    const isUsed = onKey(event, isNotebooks(event));
    if (isUsed) event.preventDefault();
    if (isUsed || isEditing || !isNotebooks(event)) event.stopImmediatePropagation();
  };
  // A control that is removed, hidden or disabled would drop the focus, and the notebook would pick it up.
  let focused = null;
  const rescue = () => {
    const isLost = focused && (!focused.isConnected || focused.disabled || focused.closest("[hidden]"));
    if (isLost && [focused, document.body].includes(document.activeElement)) root.focus({ preventScroll: true });
  };
  const onFocus = ({ target }) => (focused = root.contains(target) ? target : null);
  const changes = new MutationObserver(rescue);
  changes.observe(root, { subtree: true, childList: true, attributeFilter: ["hidden", "disabled"] });
  // The window hears of an event before the notebook does.
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  window.addEventListener("keydown", onKeyDown, options);
  window.addEventListener("focusin", onFocus, options);
  return () => {
    changes.disconnect();
    listening.abort();
  };
}
