/* What both pages have around their views: the heading, tabs, search, theme and shortcuts. */
import { arrowThrough, byId, fill, make, onKey, span } from "page/dom.js";
import { focusView, keepingFocus } from "page/focus.js";
import { learnNames } from "page/names.js";
import { searchFor } from "page/patterns.js";
import * as state from "page/state.js";

/** @import { Document } from "page/data.js" */
/** @import { Child } from "page/dom.js" */

/**
 * @typedef {object} View
 * @property {string} id also of its section, after "view-"
 * @property {string} title
 * @property {Child} [badge]
 * @property {() => void} render called after each change while it is in front
 */

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {WeakMap<string[], (text: string) => boolean[] | null>} by the list that is searched */
const searches = new WeakMap();

/**
 * Which of `names` the search finds, or null if there is no search. While the search stays the
 * same, so does the result for one list.
 * @param {string[]} names
 */
export function searchMatches(names) {
  const search = searches.get(names) ?? state.memoize((/** @type {string} */ text) => {
    const pattern = searchFor(text, names);
    return pattern && names.map((name) => pattern.test(name));
  });
  searches.set(names, search);
  return search(state.get("search"));
}

export function theme() {
  const chosen = state.get("theme");
  if (chosen === "dark" || chosen === "light") return chosen;
  return prefersDark.matches ? "dark" : "light";
}

/** @param {View[]} views */
function frontOf(views) {
  return views.find(({ id }) => id === state.get("view")) ?? views[0];
}

/** @param {View[]} views */
function addControls(views) {
  const help = /** @type {HTMLDialogElement} */ (byId("help"));
  const invert = () => state.set({ inverted: state.get("inverted") ? "" : "1", zoom: "" });
  const switchTheme = () => state.set({ theme: theme() === "dark" ? "light" : "dark" }, "theme");
  byId("invert").onclick = invert;
  byId("theme").onclick = switchTheme;
  byId("show-help").onclick = () => help.showModal();
  prefersDark.onchange = () => state.preview({});
  searchBox.oninput = () => state.set({ search: searchBox.value }, "type");
  searchBox.onkeydown = (event) => onKey(event, {
    Escape: () => (searchBox.value ? state.set({ search: "" }) : focusView(byId(`view-${frontOf(views).id}`))),
  });

  /** @type {state.Key[]} */
  const undoOrder = ["zoom", "search", "range", "threads", "without", "window"];
  const shortcuts = {
    ...Object.fromEntries(views.map(({ id }, i) => [i + 1, () => {
      state.set({ view: i ? id : "" });
      focusView(byId(`view-${id}`));
    }])),
    "/": () => { searchBox.focus(); searchBox.select(); },
    "?": () => help.showModal(),
    i: invert,
    t: switchTheme,
    Escape: () => state.set({ [undoOrder.find(state.get) ?? "zoom"]: "" }),
  };
  addEventListener("keydown", (event) => {
    if (event.target !== searchBox && !help.open) onKey(event, shortcuts);
  });
}

/**
 * Show the page.
 * @param {Document} data
 * @param {View[]} views
 * @param {() => void} renderCommon called after each change, before the view in front
 */
export function start(data, views, renderCommon) {
  document.title = `${data.title} – preprof`;
  fill(byId("title"), data.title).title = data.title;
  fill(byId("facts"), ...data.facts.map((fact) => span("", fact))).title = data.facts.join(", ");
  learnNames(data.strings);
  const tabs = views.map(({ id, title, badge }, i) => make("button",
    { id: `tab-${id}`, role: "tab", onclick: () => state.set({ view: i ? id : "" }) },
    title, badge ?? null));
  arrowThrough(fill(byId("tabs"), ...tabs), "button", ["ArrowLeft", "ArrowRight"], (tab) => tab.click());
  addControls(views);

  byId("loading").hidden = true;
  byId("page").hidden = false;
  for (const { id } of views) byId(`view-${id}`).tabIndex = -1;
  state.watch(() => keepingFocus(byId(`view-${frontOf(views).id}`), () => {
    const front = frontOf(views);
    document.documentElement.dataset.theme = theme();
    byId("page").dataset.view = front.id;
    byId("tip").hidden = true;
    byId("invert").ariaPressed = String(Boolean(state.get("inverted")));
    if (searchBox.value !== state.get("search")) searchBox.value = state.get("search");
    views.forEach((view, i) => {
      byId(`view-${view.id}`).hidden = view !== front;
      tabs[i].ariaSelected = String(view === front);
      tabs[i].tabIndex = view === front ? 0 : -1;
    });
    renderCommon();
    front.render();
  }));
  requestAnimationFrame(() => setTimeout(() => performance.mark("preprof-drawn")));
}
