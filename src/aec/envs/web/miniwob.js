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

  // What was typed in one episode would hide the text that the next one gives a field. Only a form's reset undoes it.
  function resetFields() {
    const form = Object.assign(document.body.appendChild(document.createElement("form")), { id: "aec-reset" });
    const fields = document.querySelectorAll("input, textarea, select");
    for (const field of fields) field.setAttribute("form", form.id);
    form.reset();
    for (const field of fields) field.removeAttribute("form");
    form.remove();
  }

  return {
    begin(seed) {
      timers.clear();
      aec.forget();
      document.activeElement.blur();
      resetFields();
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
