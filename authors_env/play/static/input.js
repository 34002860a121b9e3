// Keys and clicks: whom a key belongs to, and what counts as one gesture.

const DOUBLE_TAP = { time: 350, distance: 24 };

let tabbed = false;
let keyboard = false;

// Whether the keyboard was used last, and not a mouse or a finger.
export const usingKeys = () => keyboard;

// A control that was reached with Tab keeps the keys that work it. One that was only clicked gives them up.
function belongsToControl({ key, target }) {
  if (!tabbed) return false;
  if (key === " ") return target.matches("button, select, input:not([type=range])");
  return key.startsWith("Arrow") && target.matches("#grid");
}

// `actions()` maps key names to what they do now.
export function onKeys(actions) {
  document.addEventListener("pointerdown", () => (tabbed = keyboard = false));
  document.addEventListener("keydown", (event) => {
    keyboard = true;
    tabbed ||= event.key === "Tab";
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const action = !belongsToControl(event) && actions()[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

// The rest of a double click, a double tap or a held key would land on the next position, so it is dropped.
// A button with `data-repeats` is meant to be clicked quickly, and so are switches and menus.
export function oneActionAGesture() {
  const drop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  let [touch, doubleTap] = [null, false];
  const onPointerDown = (event) => {
    // Not every phone counts taps in a click's `detail`.
    const near = touch && Math.hypot(event.x - touch.x, event.y - touch.y) < DOUBLE_TAP.distance;
    doubleTap = near && event.timeStamp - touch.timeStamp < DOUBLE_TAP.time;
    touch = event.pointerType === "touch" ? event : null;
  };
  const onClick = (event) => {
    const repeated = event.detail > 1 || (event.detail === 1 && doubleTap);
    if (repeated && event.target.closest("button:not([data-repeats]), a")) drop(event);
  };
  const onKey = (event) => event.repeat && (event.key === "Enter" || event.key.length === 1) && drop(event);
  for (const [type, listener] of Object.entries({ pointerdown: onPointerDown, click: onClick, keydown: onKey })) {
    window.addEventListener(type, listener, { capture: true });
  }
}
