// The link to the kernel, and whether it still holds.

// After so many milliseconds without an answer, the kernel is busy with another cell or cannot be reached.
const PATIENCE_MS = 2500;

export class Kernel {
  /** `onChange` hears of a new `status`, and `onReturn` that messages may have been lost meanwhile. */
  constructor(model, { onChange, onReturn }) {
    Object.assign(this, { model, onChange, onReturn, asked: 0, answered: 0, timer: 0 });
    Object.assign(this, { isGone: false, isOffline: false, isSlow: false });
    // One viewer can be shown in several places, each looking at its own part of the image.
    this.view = Math.random().toString(36).slice(2);
    // Only JupyterLab and Notebook tell of their kernel. Elsewhere, missing answers are the only sign.
    const kernel = model.widget_manager?.kernel;
    const signals = [kernel?.statusChanged, kernel?.connectionStatusChanged, kernel?.disposed].filter(Boolean);
    const check = () => this.check(kernel);
    for (const signal of signals) signal.connect(check);
    this.stopWatching = () => signals.forEach((signal) => signal.disconnect(check));
  }

  get status() {
    if (this.isGone || this.isOffline) return this.isGone ? "gone" : "offline";
    if (this.answered === this.asked) return "ready";
    return this.isSlow ? "slow" : "answering";
  }

  get isReachable() {
    return !this.isGone && !this.isOffline;
  }

  check(kernel) {
    const [before, wasOffline] = [this.status, this.isOffline];
    this.isGone ||= kernel.isDisposed || ["restarting", "autorestarting", "terminating", "dead"].includes(kernel.status);
    this.isOffline = kernel.connectionStatus !== "connected";
    if (wasOffline && this.isReachable) this.onReturn();
    if (this.status !== before) this.onChange();
  }

  send(content) {
    if (this.isReachable) this.model.send({ ...content, view: this.view });
  }

  /** Ask for a change, which the kernel answers with the review. Says whether that could be done. */
  edit(content) {
    if (!this.isReachable) return false;
    this.send({ ...content, number: ++this.asked });
    this.timer ||= setTimeout(() => {
      this.isSlow = true;
      this.onChange();
    }, PATIENCE_MS);
    this.onChange();
    return true;
  }

  /** Whether a review from the kernel has all of this view's changes in it. */
  acknowledge(answered) {
    const number = answered[this.view] ?? 0;
    if (number !== this.asked) return false;
    clearTimeout(this.timer);
    Object.assign(this, { answered: number, timer: 0, isSlow: false });
    return true;
  }

  close() {
    clearTimeout(this.timer);
    this.stopWatching();
  }
}
