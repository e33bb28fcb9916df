/*
 * Shorter forms of a function's name. Scopes and type arguments are left out, those last that tell
 * it from the page's other functions: `Index<…, Linear>::lookup` beside `Index<…, Hashed>::lookup`.
 */

/**
 * A scope or an argument. `texts` go around its `lists` of arguments, and have their brackets.
 * @typedef {object} Part
 * @property {string[]} texts
 * @property {Part[][]} lists
 * @property {string} [separator] before a scope
 * @property {"name" | "scope"} [tells] whether it tells names apart, and if only with its own scopes
 *
 * @typedef {{scopes: Part[], remark: string}} Parsed
 */

const OPERATOR = /operator(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?|,|[-+*/%&|^!=~]+) ?/;
const TOKENS = new RegExp(`${OPERATOR.source}|->|::|\\w+|.`, "gs");
/** As in `push_back (line 1276)`. */
const REMARK = / \([^()]*\)$/;
/** Of the names that end in one word, each is compared with this many. */
const MAX_RIVALS = 1000;
const MAX_NESTING = 200;

/** @type {string[]} the page's names, until one has to be shortened */
let unsorted = [];
/** @type {Map<string, string[]>} */
const byLastWord = new Map();
/** @type {Map<string, Parsed>} */
const parsedNames = new Map();
/** @type {Map<string, string[]>} */
const formsByName = new Map();

/**
 * Tell of names that the page has, before any is shown. Other texts among them do no harm.
 * @param {string[]} names
 */
export function learnNames(names) {
  unsorted = unsorted.concat(names);
}

/** @returns {Part} */
function emptyPart() {
  return { texts: [""], lists: [] };
}

/**
 * The scopes of a name, or null if its brackets do not pair.
 * @param {string} name
 */
function scopesOf(name) {
  // The dots of a file's name, as in libc.so.6+0x1a40, and those of a compiler's clones set off no scope.
  const separators = /::|\+0x|@|\.(cold|part|isra|constprop)\b|^[^<([]* /.test(name) ? ["::"] : [".", "/"];
  const scopes = [emptyPart()];
  /** @type {(Part | null)[]} for each open bracket, the owner of its list; null for one like `(anonymous namespace)` */
  const open = [];
  let part = scopes[0];
  const write = (/** @type {string} */ text) => { part.texts[part.texts.length - 1] += text; };
  for (const token of name.match(TOKENS) ?? []) {
    const owner = open.at(-1);
    if (open.length === 0 && separators.includes(token)) {
      scopes.push((part = { ...emptyPart(), separator: token }));
    } else if (token === "," && owner) {
      owner.lists.at(-1)?.push((part = emptyPart()));
    } else if ("<([{".includes(token)) {
      const isList = /(\w|operator\W+|>)$/.test(part.texts.at(-1) ?? "");
      write(token);
      if (open.push(isList ? part : null) > MAX_NESTING) return null;
      if (isList) part.lists.push([(part = emptyPart())]);
    } else if (">)]}".includes(token)) {
      if (open.pop() === undefined) return null;
      if (owner) (part = owner).texts.push("");
      write(token);
    } else {
      write(token);
    }
  }
  return open.length === 0 ? scopes : null;
}

/** @param {string} name */
function parse(name) {
  let parsed = parsedNames.get(name);
  if (!parsed) {
    const body = name.replace(REMARK, "");
    parsed = { scopes: scopesOf(body) ?? [{ texts: [body], lists: [] }], remark: name.slice(body.length) };
    parsedNames.set(name, parsed);
  }
  return parsed;
}

/**
 * The last word outside brackets, which is found without parsing all names.
 * @param {string} name
 */
function lastWord(name) {
  let end = name.length;
  for (let depth = 0; end > 0; end--) {
    const letter = name[end - 1];
    if (">)]}".includes(letter)) depth++;
    else if ("<([{".includes(letter)) depth--;
    else if (depth <= 0 && /\w/.test(letter)) break;
  }
  return name.slice(Math.max(end - 60, 0), end).split(/\W/).at(-1) ?? "";
}

/** @param {string} text */
function unqualified(text) {
  return text.replace(/(\(anonymous namespace\)|\b\w+)(::|\.(?=\w))/g, "");
}

/**
 * Mark where `part` first differs from each rival. Returns the rivals in which it is the same.
 * @template Rival
 * @param {Part} part
 * @param {Rival[]} rivals
 * @param {(rival: Rival) => Part | undefined} counterpart
 * @returns {Rival[]}
 */
function markDifferences(part, rivals, counterpart) {
  const textOf = (/** @type {Part | undefined} */ one) => one?.texts.join("").trim() ?? "";
  const text = textOf(part);
  let alike = rivals.filter((rival) => textOf(counterpart(rival)) === text);
  if (alike.length < rivals.length) {
    const others = new Set(rivals.map((rival) => textOf(counterpart(rival))));
    const bare = unqualified(text);
    part.tells = [...others].some((other) => other !== text && unqualified(other) === bare) ? "scope" : "name";
  }
  part.lists.forEach((list, i) => list.forEach((argument, j) => {
    if (alike.length > 0) alike = markDifferences(argument, alike, (rival) => counterpart(rival)?.lists[i]?.[j]);
  }));
  return alike;
}

/**
 * @param {Part} part
 * @returns {Part[]} those of it and within it that tell names apart
 */
function telling(part) {
  return [...(part.tells ? [part] : []), ...part.lists.flat().flatMap(telling)];
}

/**
 * A part with `depth` levels of its arguments, and the way to those that tell names apart.
 * With a depth of -1, those alone, without the way.
 * @param {Part} part
 * @param {number} depth
 * @param {boolean} [isScope]
 * @returns {string}
 */
function spell(part, depth, isScope = false) {
  const spellList = (/** @type {Part[]} */ list) => {
    if (list[0].texts[0] === "") return "";
    if (depth < 0) return essence(list);
    const shown = list.map((one) => (depth > 0 || telling(one).length > 0 ? spell(one, Math.max(depth - 1, 0)) : "…"));
    return shown.filter((text, i) => text !== "…" || shown[i - 1] !== "…").join(", ");
  };
  // Rust has scopes like `<alloc::vec::Vec<T> as core::ops::Drop>`.
  const isWhole = part.tells === "scope" || (isScope && !part.texts[0].startsWith("<"));
  const texts = isWhole ? part.texts : part.texts.map(unqualified);
  return texts.map((text, i) => text + (part.lists[i] ? spellList(part.lists[i]) : "")).join("").trim();
}

/**
 * Only what tells names apart, as in `…Linear…`.
 * @param {Part[]} list
 */
function essence(list) {
  return ["", ...list.flatMap(telling).map((one) => spell({ ...one, lists: [] }, 0)), ""].join("…");
}

/**
 * @param {Part[]} scopes
 * @param {number} depth as for `spell`
 * @param {number} first the scopes before it are left out, unless they tell names apart
 */
function spellScopes(scopes, depth, first) {
  return scopes.reduce((text, scope, i) => {
    const followsGap = text.endsWith("…");
    if (i < first && telling(scope).length === 0) return followsGap ? text : `${text}…`;
    return text + (followsGap ? "" : scope.separator ?? "") + spell(scope, depth, true);
  }, "");
}

/**
 * The names that end in the same word.
 * @param {string} name
 */
function rivalsOf(name) {
  for (const other of unsorted.splice(0)) {
    const word = lastWord(other);
    const family = byLastWord.get(word) ?? [];
    if (family.length < MAX_RIVALS) family.push(other);
    byLastWord.set(word, family);
  }
  return byLastWord.get(lastWord(name)) ?? [];
}

/** @param {string} name */
function workOutForms(name) {
  const { scopes, remark } = parse(name);
  const last = scopes.length - 1;
  let rivals = rivalsOf(name).map((rival) => parse(rival).scopes);
  for (let back = 0; back <= last; back++)
    rivals = markDifferences(scopes[last - back], rivals, (rival) => rival.at(-1 - back));
  const ofClass = Math.max(last - 1, 0);
  const forms = [
    ...[Infinity, 2, 1].map((depth) => spellScopes(scopes, depth, 0)),
    ...scopes.slice(0, ofClass + 1).map((_, first) => spellScopes(scopes, 0, first)),
    spellScopes(scopes, -1, ofClass), spellScopes(scopes, -1, last)];
  const outerArguments = scopes.slice(0, last).flatMap(({ lists }) => lists.flat());
  const least = spell(scopes[last], -1, true);
  return [...forms.map((form) => form + remark), forms[forms.length - 1], essence(outerArguments) + least, `…${least}`];
}

/**
 * The name and its shorter and shorter forms.
 * @param {string} name
 */
export function formsOf(name) {
  let forms = formsByName.get(name);
  if (!forms) {
    forms = [name];
    for (const form of workOutForms(name)) if (form.length < forms[forms.length - 1].length) forms.push(form);
    formsByName.set(name, forms);
  }
  return forms;
}
