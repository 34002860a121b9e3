// Builds elements. Strings always become text nodes, so no name from a file can turn into markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// `shape` is a tag and its classes, like "button.primary". Attributes that are false or missing are left out.
export function make(shape, attributes = {}, ...children) {
  const [tag, ...classes] = shape.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name === "class") element.classList.add(...present([value]));
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export function fill(id, ...children) {
  byId(id).replaceChildren(...present(children));
}

export const unseen = (text) => make("span.unseen", {}, text);

export function button(key, label, onclick, primary = false) {
  return make("button", { type: "button", "data-key": key, class: primary && "primary", onclick }, label);
}

export const byKey = (key) => document.querySelector(`[data-key="${key}"]`);

// Redrawing replaces the buttons; the one with the same key takes the focus over.
export function keepingFocus(redraw) {
  const key = document.activeElement?.dataset.key;
  redraw();
  if (key) byKey(key)?.focus({ preventScroll: true });
}

const drawn = new Map();

// Whether a part's inputs differ from last time. Live regions would otherwise be read out again.
export function changed(part, ...inputs) {
  const [before, now] = [drawn.get(part), JSON.stringify(inputs)];
  drawn.set(part, now);
  return before !== now;
}

// Ties a switch or a menu to the browser's storage, where the browser allows that. Other tabs follow it.
export function remembered(id, onchange) {
  const control = byId(id);
  const field = control.type === "checkbox" ? "checked" : "value";
  const recall = () => {
    try {
      const saved = localStorage.getItem(id);
      if (saved !== null) control[field] = JSON.parse(saved);
    } catch {
      // The default stands.
    }
  };
  recall();
  window.addEventListener("storage", ({ key }) => {
    if (key !== id) return;
    recall();
    onchange();
  });
  control.addEventListener("change", () => {
    onchange();
    try {
      localStorage.setItem(id, JSON.stringify(control[field]));
    } catch {
      // The choice lasts until the page is closed.
    }
  });
  return control;
}
