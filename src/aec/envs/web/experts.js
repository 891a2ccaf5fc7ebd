// Scripted experts, since MiniWoB++ has none. Each is given the mission and its quoted parts, and yields calls.
// They act only on what the page shows, so they open tabs and pages in turn as someone who searches would.
window.experts = (() => {
  const all = (selector, within = document) =>
    [...within.querySelectorAll(selector)].filter((one) => (one.closest("select") ?? one).checkVisibility());
  const one = (target) => (typeof target === "string" ? all(target)[0] : target);
  const text = (element) => element.textContent.trim();
  const named = (selector, name) => all(selector).find((element) => text(element) === name);
  const call = (name, target, rest) => ({ name, arguments: { element: aec.number(one(target)), ...rest } });
  const click = (target) => call("click", target);
  const type = (target, text) => call("type", target, { text });
  const submit = () => click(all("#area button, #area .final, #area .ui-submit").at(-1));
  const numbers = (said) => said.match(/-?\d+/g).map(Number);
  const listed = (said) => said.match(/^Select (.*?) (?:and click|from the)/)[1].split(", ");
  const cell = (key) => text(named("td", key).nextElementSibling);
  const enter = (value) => (m, q) => [type("#area input", value(m, q)), submit()];

  function* search(wanted, doors) {
    for (const opened = new Set(); !wanted(); ) {
      const door = all(doors).find((one) => !opened.has(one));
      opened.add(door);
      yield click(door);
    }
    yield click(wanted());
  }

  function* email(action, sender, argument) {
    const thread = named(".email-sender", sender).closest(".email-thread");
    if (action === "delete") return yield click(thread.querySelector(".trash"));
    if (action === "important") return yield click(thread.querySelector(".star"));
    yield click(thread.querySelector(".email-sender"));
    yield click(`.email-${action}`);
    yield type(action === "reply" ? "#reply-text" : ".forward-sender", argument);
    yield click(`#send-${action}`);
  }

  function* posts(m, [action], most) {
    const own = all(".media").filter((post) => text(post.querySelector(".username")) === m.match(/@\w+/)[0]);
    for (const post of own.slice(0, most)) yield click(post.querySelector(`.${action.toLowerCase()}`));
    yield submit();
  }

  const scripts = {
    "ascending-numbers": function* () {
      yield click(named("svg text", "1"));
      for (;;) yield click("svg rect");
    },
    "buy-ticket": (m) => {
      const size = (row) => numbers(text(row.querySelector(/cost/.test(m) ? "button" : ".time-duration")));
      const rows = all(".flight").sort((a, b) => size(a)[0] - size(b)[0] || size(a)[1] - size(b)[1]);
      return [click(rows.at(/cheapest|shortest/.test(m) ? 0 : -1).querySelector("button"))];
    },
    "choose-date-easy": function* (m) {
      yield click("#datepicker");
      yield click(named(".ui-datepicker-calendar a", `${numbers(m)[1]}`));
      yield submit();
    },
    "choose-list": (m) => [call("select", "select", { option: listed(m)[0] }), submit()],
    "click-button unicode-test": (m, q) => [click(named("#area button", q[0]))],
    "click-button-sequence": () => [click("#subbtn"), click("#subbtn2")],
    "click-checkboxes click-checkboxes-large click-checkboxes-transfer click-option": (m) => [
      ...listed(m).flatMap((name) => (name === "nothing" ? [] : [click(named("label", name).firstElementChild)])),
      submit(),
    ],
    "click-collapsible click-collapsible-nodelay": () => [click("h3"), click("#subbtn")],
    "click-collapsible-2 click-collapsible-2-nodelay": (m, q) => search(() => named(".alink", q[0]), "h3"),
    "click-color": () => {
      const sample = one("#query div, #query span");
      const colour = sample?.style.backgroundColor || core.getUtterance().split(" ")[3];
      return [click(all("#area .color").find((box) => box.style.backgroundColor === colour))];
    },
    "click-dialog": () => [click(".ui-dialog-titlebar-close")],
    "click-dialog-2": (m, q) => [click(named(".ui-dialog button", q[0]) ?? ".ui-dialog-titlebar-close")],
    "click-link": (m, q) => [click(named(".alink", q[0]))],
    "click-scroll-list": (m) => [...listed(m).map((option) => call("select", "select", { option })), submit()],
    "click-tab": (m) => [click(named("#area a", m.match(/Tab #\d/)[0]))],
    "click-tab-2 click-tab-2-easy click-tab-2-medium click-tab-2-hard": (m, q) =>
      search(() => named(".alink", q[0]), "li:not(:first-child) > a"),
    "click-test": () => [click("#subbtn")],
    "click-test-2 click-test-transfer": (m) => [click(named("#area button", m.match(/ONE|TWO/)[0]))],
    "click-widget": (m, q) => [click(`#area [data-type=${q[0]}]`)],
    "copy-paste": enter(() => one("textarea").value),
    "copy-paste-2": enter((m) => all("textarea")[numbers(m)[0] - 1].value),
    "email-inbox email-inbox-delete email-inbox-forward email-inbox-important email-inbox-noscroll": fromMission,
    "email-inbox-reply email-inbox-star-reply": fromMission,
    "email-inbox-forward-nl email-inbox-forward-nl-turk email-inbox-nl-turk": () => {
      const { task = "forward", by, to, message } = core.getUtterance().fields;
      return email(task === "star" ? "important" : task, by, to ?? message);
    },
    "enter-date enter-time": enter((m) => m.match(/Enter (.*) as the/)[1]),
    "enter-password": (m, q) => [type("#password", q[0]), type("#verify", q[0]), submit()],
    "enter-text enter-text-dynamic": enter((m, q) => q[0]),
    "enter-text-2": enter((m, q) => (/upper/.test(m) ? q[0].toUpperCase() : q[0].toLowerCase())),
    "find-word": enter((m) => text(one("#area p")).match(/\w+/g).at(/\d/.test(m) ? numbers(m)[0] - 1 : -1)),
    "focus-text": () => [click("#area input")],
    "focus-text-2": (m) => [click(all("#area input")[numbers(m)[0] - 1])],
    "form-sequence-2": (m, q) => [
      click(all("[type=radio]")[numbers(m)[0] - 1]),
      type(all("[type=text]")[numbers(m)[2] - 1], q[0]),
      submit(),
    ],
    "form-sequence-3": (m, q) => [
      call("select", "select", { option: m.match(/Choose (.*) from/)[1] }),
      click(named("#area button", q[0])),
    ],
    "grid-coordinate": (m) => [click(document.getElementById(m.match(/\(.*\)/)[0]))],
    "identify-shape": () => {
      const figure = one("svg *");
      const name = { rect: "Rectangle", circle: "Circle", polygon: "Triangle" }[figure.localName];
      return [click(named("#area button", name ?? (/\d/.test(text(figure)) ? "Number" : "Letter")))];
    },
    "login-user login-user-popup": function* (m, q) {
      for (const [at, field] of ["#username", "#password"].entries()) {
        while (one(field).value !== q[at]) yield one("#popup") ? click("#popup-cancel") : type(field, q[at]);
      }
      yield click("#subbtn");
    },
    "multi-layouts multi-orderings": (m) => {
      const [, genre, name, year] = m.match(/for (.*) movies directed by (.*) from year (\d+)/);
      const label = (field) => text(field.closest("p, tr, .row, .field, .ui-entry"));
      const value = (said) => (/Genre/.test(said) ? genre : /Director/.test(said) ? name : year);
      return [...all("#area input").map((field) => type(field, value(label(field)))), submit()];
    },
    "navigate-tree": (m, q) => search(() => named("#tree span", q[0]), ".expandable-hitarea"),
    "phone-book": function* (m) {
      while (!named(".name", m.split(" ")[1])) yield click(".next a");
      yield click(`#contact a.${m.match(/their (\w+)/)[1]}`);
    },
    "read-table": enter((m) => cell(m.match(/value of (.*) into/)[1])),
    "read-table-2": () => [
      ...all("#area input").map((field) => type(field, cell(text(field.previousElementSibling).slice(0, -1)))),
      submit(),
    ],
    "scroll-text": enter(() => one("textarea").value.match(/\w+/g).at(-1)),
    "search-engine": function* (m, q) {
      const at = numbers(m).at(-1) - 1;
      yield type("#search-text", q[0]);
      yield click("#search");
      if (at > 2) yield click(named(".page-link", `${Math.floor(at / 3) + 1}`));
      yield click(all(".search-title")[at % 3]);
    },
    "social-media": function* (m, [action]) {
      const post = named(".username", m.match(/@\w+/)[0]).closest(".media");
      const icon = post.querySelector(`.controls > .${action.split(" ")[0].toLowerCase()}`);
      yield click(icon ?? post.querySelector(".more"));
      if (!icon) yield click(all("li", post).find((item) => text(item).startsWith(action)));
    },
    "social-media-all": (m, q) => posts(m, q),
    "social-media-some": (m, q) => posts(m, q, numbers(m)[0]),
    "text-transform": enter(() => text(one("#captcha"))),
    "use-autocomplete use-autocomplete-nodelay": function* (m, [start, end = ""]) {
      yield type("#tags", start);
      yield click(all(".ui-menu-item-wrapper").find((item) => text(item).endsWith(end)));
      yield submit();
    },
    "use-spinner": (m) => {
      const [value] = numbers(m);
      return [...Array(Math.abs(value)).fill(click(value > 0 ? ".ui-spinner-up" : ".ui-spinner-down")), submit()];
    },
  };

  function fromMission(m, q) {
    const action = /reply/.test(m) ? "reply" : /forward/.test(m) ? "forward" : /trash/.test(m) ? "delete" : "important";
    return email(action, m.match(/by (.*?) and/)[1], q[0] ?? m.match(/ to (\S+)\.$/)?.[1]);
  }

  const byTask = new Map(Object.entries(scripts).flatMap(([tasks, run]) => tasks.split(" ").map((one) => [one, run])));
  let calls;
  return {
    tasks: [...byTask.keys()],
    begin(task, mission) {
      calls = byTask.get(task)(mission, [...mission.matchAll(/"(.*?)"/g)].map((found) => found[1]))[Symbol.iterator]();
    },
    next: () => calls.next().value,
  };
})();
