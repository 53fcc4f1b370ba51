// Building elements. Text only ever enters the page as text nodes and attribute values.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** Replaces the children. Arrays are flattened, and what is empty or false is left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** An element from "tag.class.class". */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return fill(element, attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A form that stays on the page. */
export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h(`form${selector}`, { onsubmit }, children);
}

/** Gives a select its options, which are pairs of a value and a text. */
export function setOptions(select, options, chosen) {
  const signature = JSON.stringify(options);
  // Replacing the options would close a list that is open.
  if (select.dataset.options !== signature) {
    const elements = options.map(([value, text]) => h("option", { value }, text));
    put(select, elements).dataset.options = signature;
  }
  select.value = chosen;
  select.hidden = !options.length;
}

/** A bar that is `share` full. It repeats a number beside it, so screen readers skip it. */
export function bar(share) {
  const element = h("span.bar", { "aria-hidden": "true" });
  element.style.setProperty("--share", Math.min(1, Math.max(0, share)));
  return element;
}

export function heading(title, note) {
  return h("header.heading", {}, h("h1", {}, title), note && h("p.note", {}, note));
}
