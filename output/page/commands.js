/* The arguments that tell a process from the others of its program, such as a compiler's source file. */

/**
 * The arguments of a command line as a shell would quote it, each cut after its slashes.
 * @param {string} command
 */
function argumentsOf(command) {
  return (command.match(/(?:'[^']*'|\S)+/g) ?? []).slice(1).map((word) => word.split(/(?<=\/)/));
}

/**
 * For commands of one program, their arguments less the options and folders that many of them have.
 * @param {string[]} commands
 */
function withoutShared(commands) {
  const lists = commands.map(argumentsOf);
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const piece of lists.flatMap((words) => [...new Set(words.flat())])) counts.set(piece, (counts.get(piece) ?? 0) + 1);
  const countOf = (/** @type {string} */ piece) => counts.get(piece) ?? 0;
  return lists.map((words) => {
    const rarest = words.flat().reduce((least, piece) => Math.min(least, countOf(piece)), Infinity);
    const isRare = (/** @type {string} */ piece) => countOf(piece) <= Math.max(rarest, Math.sqrt(commands.length));
    const ends = words.map((pieces) => pieces.at(-1));
    const shown = words.map((pieces, at) => {
      const repeatsFile = pieces.length === 1 && words[ends.indexOf(pieces[0])].length > 1 && ends.indexOf(pieces[0]) < at;
      if (repeatsFile || !pieces.some(isRare)) return "…";
      return pieces.map((piece, i) => (isRare(piece) || i === pieces.length - 1 ? piece : "…/")).join("");
    });
    return shown.join(" ").replace(/(…\/)+/g, "…/").replace(/…(?: …)+(?!\/)/g, "…").replace(/… …\//g, "…/");
  });
}

/**
 * By process.
 * @param {{name: string, command: string}[]} processes
 */
export function tellingArguments(processes) {
  /** @type {Map<string, number[]>} */
  const byProgram = new Map();
  processes.forEach(({ name }, i) => byProgram.get(name)?.push(i) ?? byProgram.set(name, [i]));
  const texts = processes.map(() => "");
  for (const members of byProgram.values())
    withoutShared(members.map((i) => processes[i].command)).forEach((text, i) => { texts[members[i]] = text; });
  return texts;
}
