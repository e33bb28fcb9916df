/* The processes and threads at the timeline's left: their names and order, finding and choosing them. */
import { tellingArguments } from "page/commands.js";
import { arrowThrough, byId, fill, make, span } from "page/dom.js";
import { rulerFor } from "page/labels.js";
import { searchMatches } from "page/shell.js";
import * as state from "page/state.js";
import { counted, formatValue, percent } from "page/units.js";

/** @import { Model } from "page/model.js" */

/**
 * A process or a thread.
 * @typedef {object} Entry
 * @property {HTMLElement} button
 * @property {HTMLElement[]} rows its own, which for a process are its heading and its runtime's lanes
 * @property {number[]} threads
 * @property {number} busy its time on a CPU
 * @property {string} caption names it when it is chosen
 * @property {string[]} texts by which the search finds it, its name first
 * @property {boolean} [isFound]
 *
 * @typedef {Entry & {members: Entry[]}} Group
 */

export class Roster {
  /** @type {Group[]} in the order of their start */
  #groups;
  /** @type {Entry[]} */
  #entries;
  /** @type {string[]} */
  #texts;

  /**
   * @param {Model} model
   * @param {(process: number) => HTMLElement[]} processRows
   * @param {(thread: number, label: HTMLElement) => HTMLElement} threadRow
   */
  constructor(model, processRows, threadRow) {
    const { processes, threads } = model.data;
    const details = tellingArguments(processes);
    /** @type {Entry[][]} */
    const members = processes.map(() => []);
    this.model = model;
    this.allBusy = threads.reduce((sum, { running_ns }) => sum + running_ns, 0);
    threads.forEach(({ process, tid, name, running_ns: busy }, id) => {
      const caption = `thread ${name} ${tid}${processes.length > 1 ? ` of ${processes[process].name}` : ""}`;
      const button = this.#chooser([id], `${name}: thread ${tid}`, busy, name || "thread", tid);
      members[process].push({ button, rows: [threadRow(id, button)], threads: [id], busy, caption, texts: [name, String(tid)] });
    });
    this.#groups = processes.flatMap(({ pid, name, command }, i) => {
      const rows = processRows(i);
      if (members[i].length + rows.length === 0) return [];
      const [ids, busy] = [members[i].flatMap((one) => one.threads), members[i].reduce((sum, one) => sum + one.busy, 0)];
      const button = this.#chooser(ids, `${command}: process ${pid}`, busy, name || "process", pid);
      button.append(" ", span("command clipped", details[i]));
      return { button, rows: [make("div", { className: "process" }, button), ...rows], threads: ids, busy,
        caption: `process ${name} ${pid} ${details[i]}`.trim(), texts: [name, String(pid), command], members: members[i] };
    });
    this.#entries = this.#groups.flatMap((group) => [group, ...group.members]);
    this.#texts = this.#entries.flatMap(({ texts }) => texts);
    const ruler = rulerFor(byId("rows"));
    const longest = this.#entries.reduce((most, { texts: [name] }) => Math.max(most, ruler.measureText(name).width), 0);
    byId("recording").style.setProperty("--longest-name", `${Math.ceil(longest)}px`);
    arrowThrough(byId("lanes"), "button", ["ArrowUp", "ArrowDown"]);
    byId("busy").hidden = this.allBusy === 0 || !model.samples.kind.is_time;
    byId("order").hidden = this.#entries.length <= 2;
    byId("order").onclick = () => state.set({ order: state.get("order") ? "" : "start" });
    byId("choose-found").onclick = () => state.set({ threads: state.fromNumbers(this.#foundThreads()), search: "" });
  }

  /**
   * A button that chooses `threads` alone, or with Ctrl, Shift or Command, adds or removes them.
   * @param {number[]} threads
   * @param {string} title
   * @param {number} busy
   * @param {string} name
   * @param {number} number
   */
  #chooser(threads, title, busy, name, number) {
    const [who, id] = [span("who clipped", name), span("id faint clipped", String(number))];
    const { unit, is_time: isTime } = this.model.samples.kind;
    const amount = this.allBusy > 0 ? formatValue(unit, busy) : "";
    const button = make("button", { className: "label", tabIndex: -1 }, span("cell", who, " ", id, " ", span("busy", amount)));
    button.title = amount ? `${title}, ${amount}${isTime ? " on a CPU" : ""} (${percent(busy, this.allBusy)})` : title;
    button.onclick = ({ ctrlKey, shiftKey, metaKey, detail: clicks }) => {
      const chosen = this.model.chosenThreads();
      const isOn = threads.every((thread) => chosen.has(thread));
      const adds = ctrlKey || shiftKey || metaKey || clicks === 0; // by keyboard, too
      const turnsOff = isOn && (adds || chosen.size === threads.length);
      if (!adds) chosen.clear();
      for (const thread of threads) chosen[turnsOff ? "delete" : "add"](thread);
      state.set({ threads: state.fromNumbers(chosen) });
    };
    return button;
  }

  render() {
    this.#arrange(this.#find(searchMatches(this.#texts)), state.get("order"));
    this.#showChosen(state.get("threads"));
  }

  #foundThreads() {
    return new Set(this.#entries.flatMap(({ isFound, threads }) => (isFound ? threads : [])));
  }

  /** Mark what the search finds. Returns a text that changes when that does. */
  #find = state.memoize((/** @type {boolean[] | null} */ matches) => {
    let next = 0;
    for (const entry of this.#entries) {
      entry.isFound = matches?.slice(next, (next += entry.texts.length)).includes(true) ?? false;
      entry.button.classList.toggle("found", entry.isFound);
    }
    const found = this.#foundThreads();
    const button = fill(byId("choose-found"), `Choose ${this.#describe(found, false)}`);
    button.hidden = found.size === 0 || found.size === this.model.data.threads.length;
    return this.#entries.map(({ isFound }) => Number(isFound)).join("");
  });

  /** What the search finds comes first, and then the busiest, unless the order is that of the start. */
  #arrange = state.memoize((/** @type {string} */ _found, /** @type {string} */ order) => {
    const rank = (/** @type {Entry & {members?: Entry[]}} */ { isFound, members = [] }) =>
      Number(isFound || members.some((member) => member.isFound));
    /** @type {<Kind extends Entry>(entries: Kind[]) => Kind[]} */
    const sorted = (entries) => [...entries].sort((a, b) => rank(b) - rank(a) || (order ? 0 : b.busy - a.busy));
    const entries = sorted(this.#groups).flatMap((group) => [group, ...sorted(group.members)]);
    const rows = document.createDocumentFragment();
    for (const row of entries.flatMap((entry) => entry.rows)) rows.append(row);
    entries.forEach(({ button }, i) => { button.tabIndex = i === 0 ? 0 : -1; });
    fill(byId("lanes"), rows);
    byId("order").textContent = order ? "In order of start" : "Busiest first";
    byId("timeline").scrollTop = 0;
  });

  #showChosen = state.memoize((/** @type {string} */ key) => {
    const chosen = this.model.chosenThreads();
    byId("lanes").classList.toggle("choosing", key !== "" && chosen.size > 0);
    for (const { button, threads } of this.#entries)
      button.ariaPressed = String(threads.length > 0 && threads.every((thread) => chosen.has(thread)));
    const caption = this.#describe(chosen, true);
    Object.assign(fill(byId("chosen"), caption), { title: caption, hidden: chosen.size === 0 });
    if (!byId("lanes").contains(document.activeElement))
      byId("lanes").querySelector('[aria-pressed="true"]')?.scrollIntoView({ block: "nearest" });
  });

  /**
   * Some threads in words, with whole processes as such.
   * @param {Set<number>} threads
   * @param {boolean} namesOne whether a single one is named, and not counted
   */
  #describe(threads, namesOne) {
    const isIn = (/** @type {Entry} */ entry) => entry.threads.length > 0 && entry.threads.every((id) => threads.has(id));
    const whole = this.#groups.filter(isIn);
    const loose = this.#groups.flatMap((group) => (isIn(group) ? [] : group.members.filter(isIn)));
    if (namesOne && whole.length + loose.length === 1) return (whole[0] ?? loose[0]).caption;
    return [whole.length > 0 && counted(whole.length, "process", "processes"),
      loose.length > 0 && counted(loose.length, "thread")].filter(Boolean).join(" and ");
  }
}
