// Runs in every page before its own scripts: writes the visible elements as lines, and acts on them by number.
window.aec = (() => {
  const ATTRIBUTES = ["type", "id", "name", "class", "role", "placeholder", "title", "alt", "aria-label", "fill"];
  const LONGEST_TEXT = 2000;
  const quoted = (text) => JSON.stringify(text.slice(0, LONGEST_TEXT).toWellFormed());
  const tidy = (text) => text.replace(/\s+/g, " ").trim();
  let elements, numbers;

  function forget() {
    elements = [null];
    numbers = new Map();
  }

  function number(element) {
    if (!numbers.has(element)) numbers.set(element, elements.push(element) - 1);
    return numbers.get(element);
  }

  function describe(element, text) {
    const parts = [`[${number(element)}]`, element.localName];
    if (text) parts.push(quoted(text));
    for (const name of ATTRIBUTES) {
      const value = tidy(element.getAttribute(name) ?? "");
      if (value) parts.push(`${name}=${quoted(value)}`);
    }
    if (element.style?.backgroundColor) parts.push(`background=${quoted(element.style.backgroundColor)}`);
    const ticked = element.matches("[type=checkbox], [type=radio]");
    if (element.matches("input, textarea, select") && !ticked) parts.push(`value=${quoted(element.value)}`);
    if (element.checked || element.selected) parts.push(element.checked ? "checked" : "selected");
    if (element.disabled) parts.push("disabled");
    return parts.join(" ");
  }

  function lines(node, indent, skip) {
    if (node.nodeType === Node.TEXT_NODE) return tidy(node.data) ? [indent + quoted(tidy(node.data))] : [];
    if (node.nodeType !== Node.ELEMENT_NODE || (skip && node.matches(skip))) return [];
    const style = getComputedStyle(node);
    if (style.display === "none" || style.visibility !== "visible") return [];
    const children = [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes];
    const leaf = children.every((child) => child.nodeType !== Node.ELEMENT_NODE);
    // An icon has no size until its image has loaded, so only text is hidden by its size.
    if (leaf && (node.textContent || !node.attributes.length) && !node.closest("select")) {
      const box = node.getBoundingClientRect();
      if (!box.width || !box.height) return [];
    }
    const own = indent + describe(node, leaf && node.localName !== "textarea" ? tidy(node.textContent) : "");
    return leaf ? [own] : [own, ...children.flatMap((child) => lines(child, indent + " ", skip))];
  }

  function read(skip) {
    return [...(document.body?.childNodes ?? [])].flatMap((node) => lines(node, "", skip)).join("\n");
  }

  function fire(element, Kind, names, details = {}) {
    for (const name of names) {
      element.dispatchEvent(new Kind(name, { bubbles: true, cancelable: true, composed: true, ...details }));
    }
  }

  // A field for a date or a time shows it as people write it, but takes only ISO 8601.
  function inFormOf(type, text) {
    const when = new Date(type === "time" ? `1970-01-01 ${text} UTC` : type === "date" ? `${text} UTC` : NaN);
    return isNaN(when) ? text : when.toISOString().slice(...(type === "time" ? [11, 16] : [0, 10]));
  }

  // Each returns why it could not be done, or nothing.
  const tools = {
    click(element) {
      if (element.localName === "option") return tools.select(element.closest("select"), element.text);
      const box = element.getBoundingClientRect();
      const at = { view: window, clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 };
      fire(element, PointerEvent, ["pointerover", "mouseover", "pointerdown", "mousedown"], at);
      element.focus();
      fire(element, PointerEvent, ["pointerup", "mouseup", "click"], at);
    },
    type(element, text) {
      element.focus();
      if (!element.matches(":read-write")) return "takes no text";
      text = inFormOf(element.type, text);
      if (element.isContentEditable) element.textContent = text;
      // Frameworks watch the element's own setter, and ignore the event for a change that went through it.
      else Reflect.set(Object.getPrototypeOf(element), "value", text, element);
      fire(element, KeyboardEvent, ["keydown"]);
      fire(element, Event, ["input", "change"]);
      fire(element, KeyboardEvent, ["keyup"]);
    },
    select(element, text) {
      const option = [...(element?.options ?? [])].find((one) => one.text === text && !one.disabled);
      if (!option) return "has no such option";
      option.selected = true;
      fire(element, Event, ["input", "change"]);
    },
  };

  function act(tool, { element: at, text, option }) {
    const element = elements[at];
    if (!element?.isConnected || !(element.closest("select") ?? element).checkVisibility()) return "is not on the page";
    return element.matches(":disabled") ? "is disabled" : tools[tool](element, text ?? option);
  }

  forget();
  return { read, act, forget, number };
})();
