// Runs a MiniWoB++ page without its clock: no time limit, no animation, and short timers fire at once.
window.episode = (() => {
  const SHORT = 1000;
  const MOST_TIMERS = 100;
  const timers = new Map();
  let serial = 0;
  window.setTimeout = (work, delay = 0, ...given) => {
    timers.set(--serial, { delay, run: () => work(...given) });
    return serial;
  };
  window.clearTimeout = (id) => timers.delete(id) || clearInterval(id);
  core.countdownTimer = core.updateDisplay = core.canvasClear = () => {};
  // A page that is not drawn is not told of a change of focus.
  const { focus } = HTMLElement.prototype;
  HTMLElement.prototype.focus = function () {
    const before = document.activeElement;
    focus.call(this);
    if (document.hasFocus() || document.activeElement === before) return;
    before.dispatchEvent(new FocusEvent("blur"));
    this.dispatchEvent(new FocusEvent("focus"));
  };
  if (window.jQuery) jQuery.fx.off = true;

  return {
    begin(seed) {
      timers.clear();
      aec.forget();
      document.activeElement.blur();
      Math.seedrandom(seed);
      core.setDataMode(seed % 2 ? "test" : "train");
      core.startEpisodeReal();
      const said = core.getUtterance();
      return said.utterance ?? said;
    },
    score() {
      for (let fired = 0; fired < MOST_TIMERS; fired++) {
        const due = [...timers].find(([, timer]) => timer.delay <= SHORT);
        if (!due) break;
        timers.delete(due[0]);
        due[1].run();
      }
      return WOB_DONE_GLOBAL ? WOB_RAW_REWARD_GLOBAL : null;
    },
  };
})();
