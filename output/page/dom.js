/* Making and finding elements. Strings only ever become text nodes, never markup. */

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {Child[]} children null and false are left out
 */
export function make(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

/**
 * Replace what `element` holds.
 * @template {HTMLElement} Kind
 * @param {Kind} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== null && child !== false));
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no element "${id}"`);
  return element;
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function span(className, ...children) {
  return make("span", { className }, ...children);
}

/**
 * A label after a square of the style sheet's colour `--name`.
 * @param {string} name
 * @param {string} label
 */
export function swatch(name, label) {
  const square = span("swatch");
  square.style.background = `var(--${name})`;
  return span("key", square, label);
}

/**
 * A row of large figures, each over its caption.
 * @param {[caption: string, figure: string][]} figures
 */
export function cards(figures) {
  const items = figures.map(([caption, figure]) =>
    make("div", {}, make("dt", {}, caption), make("dd", {}, figure)));
  return make("dl", { className: "cards" }, ...items);
}

/**
 * The style sheet's colour `--name` in the present theme.
 * @param {string} name
 */
export function color(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Clear a canvas and give it one pixel for each of the screen's. Drawing is in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function blankCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Show lines of text by the pointer, or with none, hide them.
 * @param {MouseEvent} event
 * @param {Child[] | null} lines
 */
export function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  fill(tip, ...lines.map((line) => line && make("div", {}, line)));
  const below = event.clientY + 18;
  const top = below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 8;
  const left = Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8);
  tip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

/**
 * Run the action for the key pressed, if there is one. Chords are left to the browser.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => unknown>} actions
 */
export function onKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  event.stopPropagation();
  actions[event.key]();
}

/**
 * Make a group of controls one stop for Tab, with the arrow keys moving inside it.
 * @param {HTMLElement} group
 * @param {string} selector finds the controls
 * @param {[string, string]} keys back and forward
 * @param {(control: HTMLElement) => void} [onArrive]
 */
export function arrowThrough(group, selector, [back, forward], onArrive) {
  const controls = () => /** @type {HTMLElement[]} */ ([...group.querySelectorAll(selector)]);
  group.addEventListener("focusin", ({ target }) => {
    if (!(target instanceof HTMLElement && target.matches(selector))) return;
    for (const other of group.querySelectorAll(`${selector}[tabindex="0"]`))
      other.setAttribute("tabindex", "-1");
    target.tabIndex = 0;
  });
  group.addEventListener("keydown", (event) => {
    const all = controls();
    const at = all.findIndex((control) => control === event.target);
    const go = (/** @type {number} */ index) => () => {
      if (!all[index]) return;
      all[index].focus();
      onArrive?.(all[index]);
    };
    if (at >= 0)
      onKey(event, { [back]: go(at - 1), [forward]: go(at + 1), Home: go(0), End: go(all.length - 1) });
  });
}
