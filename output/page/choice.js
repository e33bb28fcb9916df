/*
 * The switches that leave frames out, as --only-managed, --no-inline, --only-module and --hide do.
 * analyze/passes/frame_choice.c has the same rules for the command line.
 */
import { byId, fill, make, onKey } from "page/dom.js";
import { escapePattern, patternFor } from "page/patterns.js";
import * as state from "page/state.js";
import { percent } from "page/units.js";

/** @import { Columns } from "page/data.js" */
/** @import { ProfileDocument } from "page/model.js" */
/** @import { Tree } from "page/tree.js" */

/** The bits of enum pp_page_trait. */
const [LABEL, MANAGED] = [1, 2];

const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));

export class FrameChoice {
  /**
   * @param {ProfileDocument} data
   * @param {Columns} columns
   * @param {Tree} tree
   */
  constructor(data, columns, tree) {
    const text = (/** @type {string} */ name) => Array.from(columns[name], (id) => data.strings[id]);
    this.data = data;
    this.columns = columns;
    this.tree = tree;
    this.plainNames = text("function_plain_name");
    this.paths = text("function_module_path");
    this.hasManaged = columns.function_traits.some((traits) => traits & MANAGED);
  }

  /**
   * Whether a function stands for no code, as `[truncated]` does.
   * @param {number} id
   */
  isLabel(id) {
    return Boolean(this.columns.function_traits[id] & LABEL);
  }

  /**
   * What to say of a label in place of its source.
   * @param {number} id
   */
  explain(id) {
    return id === this.columns.location_function[this.data.left_out_location]
      ? "Every frame of these stacks is left out, by the switches above or by the options of the export."
      : "This is a label, and no function.";
  }

  /** The page of a program that is mostly managed opens with this on. */
  #onlyManaged() {
    return this.hasManaged && (state.get("managed") ? state.get("managed") === "1" : this.data.is_mostly_managed);
  }

  /** Bring the tree into line with the switches. The result is the same object while they stay the same. */
  apply() {
    return this.#apply(this.#onlyManaged(), state.get("inlined") === "0", state.get("module"), state.get("hide"));
  }

  /**
   * For each function, whether its module is the one that is asked for.
   * @param {string} text
   */
  #inModule(text) {
    const pattern = patternFor(text, () => false);
    const finds = (/** @type {string} */ name) => name !== "" && pattern.test(name);
    return this.tree.modules.map((name, id) => finds(name) || (text.includes("/") && finds(this.paths[id])));
  }

  /**
   * For each function, whether it is one of those to hide.
   * @param {string} text
   */
  #toHide(text) {
    const { names } = this.tree;
    const pattern = patternFor(text, (literal) => names.some((name) => literal.test(name)));
    return names.map((name, id) =>
      !this.isLabel(id) && (pattern.test(name) || pattern.test(this.plainNames[id])));
  }

  #apply = state.memoize((/** @type {boolean} */ onlyManaged, /** @type {boolean} */ noInline,
    /** @type {string} */ module, /** @type {string} */ hide) => {
    const { function_traits: traits, location_function: functions, location_inlined: inlined } = this.columns;
    const inModule = module ? this.#inModule(module) : null;
    const hidden = hide ? this.#toHide(hide) : null;
    const isOn = onlyManaged || noInline || Boolean(module || hide);
    this.tree.leaveOut(!isOn ? null : {
      isLabel: functions.map((id) => traits[id] & LABEL),
      isLeftOut: functions.map((id, location) => Number((noInline && inlined[location] > 0)
        || (!(traits[id] & LABEL)
          && ((onlyManaged && !(traits[id] & MANAGED)) || inModule?.[id] === false || hidden?.[id] === true)))),
      label: this.data.left_out_location,
    });
    const complaints = [inModule?.includes(true) === false && "No module matches.",
      hidden?.includes(true) === false && "No function to hide matches."];
    return { isOn, complaints: complaints.filter((complaint) => complaint !== false) };
  });

  addControls() {
    const change = (/** @type {state.Changes} */ changes) => state.set({ ...changes, zoom: "" });
    const modules = [...new Set(this.tree.modules)].filter(Boolean).sort();
    fill(byId("modules"), ...modules.map((name) => make("option", { value: `^${escapePattern(name)}$` }, name)));
    byId("managed-switch").hidden = !this.hasManaged;
    byId("inline-switch").hidden = !this.columns.location_inlined.includes(1);
    input("only-managed").onchange = () => {
      const { checked } = input("only-managed");
      change({ managed: checked === this.data.is_mostly_managed ? "" : String(Number(checked)) });
    };
    input("no-inline").onchange = () => change({ inlined: input("no-inline").checked ? "0" : "" });
    for (const [key, box] of /** @type {const} */ ([["module", input("only-module")], ["hide", input("hide")]])) {
      // Half a pattern would hide at random, so it counts once it is entered or picked from the list.
      box.onchange = () => change({ [key]: box.value.trim() });
      box.oninput = (event) => {
        if (!box.value || !(event instanceof InputEvent) || event.inputType === "insertReplacementText")
          change({ [key]: box.value });
      };
      box.onkeydown = (event) => {
        event.stopPropagation(); // letters are no shortcuts here
        onKey(event, {
          Enter: () => change({ [key]: box.value.trim() }), // Firefox does not always send "change" for it
          Escape: () => (box.value ? change({ [key]: (box.value = "") }) : box.blur()),
        });
      };
    }
    byId("frames").hidden = false;
  }

  #showTexts = state.memoize((/** @type {string} */ module, /** @type {string} */ hide) => {
    input("only-module").value = module;
    input("hide").value = hide;
  });

  /** @param {{total: Float64Array[], moved: number, bare: number}} weights */
  render({ total: [total], moved, bare }) {
    const { isOn, complaints } = this.apply();
    input("only-managed").checked = this.#onlyManaged();
    input("no-inline").checked = state.get("inlined") === "0";
    this.#showTexts(state.get("module"), state.get("hide"));
    const shares = [`${percent(moved, total[0])} moved to callers`, bare > 0 && `${percent(bare, total[0])} to [left out]`];
    byId("frames").classList.toggle("on", isOn);
    byId("left-out").textContent = isOn ? [...complaints, shares.filter(Boolean).join(", ")].join(" ") : "";
  }
}
