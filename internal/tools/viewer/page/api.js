// The server's API. Payloads, state and seeds arrive as JSON text inside
// strings, so that their numbers keep their digits. Times are in seconds.

/**
 * @typedef {object} Session
 * @property {string} name
 * @property {string[]} sessions all that are kept with it, oldest first
 * @property {string} game
 * @property {string} game_version
 * @property {string} build
 * @property {string} seed
 * @property {string} started
 * @property {number} first_seq
 * @property {number} last_seq
 * @property {number} opening the seq to show first
 * @property {number} start
 * @property {number} end
 * @property {number} bytes
 * @property {"live" | "sealed" | "unsealed"} ending
 * @property {boolean} has_code whether the game's code is at hand
 * @property {boolean} redacted whether it has stand-ins for the game's secrets
 * @property {Crash} [crash] what ended this session, or the one before it
 * @property {string} [find] what it ends in, if the explorer has made it
 *
 * @typedef {{session: string, after: number, unlogged: number, input: Message, running?: string, type: string, own: boolean}} Crash
 *
 * @typedef {{session: string, seq: number, time: number}} Position
 *
 * @typedef {object} Mark
 * @property {"scene" | "players" | "speed" | "save" | "load" | "failure" | "focus" | "pause"} kind
 * @property {string} label
 * @property {number} seq
 * @property {number} time
 * @property {number} end_seq
 * @property {number} end_time
 *
 * @typedef {object} Timeline
 * @property {number} from where the first column starts on the axis
 * @property {number} width of a column
 * @property {{name: string, counts: number[]}[]} lanes
 * @property {Mark[]} marks
 * @property {string[]} sources
 * @property {string[]} domains
 * @property {("players" | "speed")[]} bands the further rows of marks that this session needs
 * @property {Position} read how far the session has been summed up
 * @property {string} [trouble]
 *
 * @typedef {object} Message
 * @property {number} seq
 * @property {number} input the seq that started its step
 * @property {number} time
 * @property {string} kind
 * @property {string} subject
 * @property {string} source
 * @property {string} data
 * @property {string} [error]
 *
 * @typedef {Message & {cause: number, from?: string, to?: string, audience?: string, id?: string, stream?: string, deferred?: boolean}} Detail
 * @typedef {{messages: Message[], next: number, trouble?: string}} Page next is the nearest seq that was not searched
 * @typedef {{message: Detail, causes: Message[], effects: (Message & {depth: number})[], more_causes: boolean, more_effects: boolean, searched: number, trouble?: string}} Chain
 *
 * @typedef {object} Field
 * @property {string} path
 * @property {string} label
 * @property {string} value
 * @property {boolean} [changed]
 * @property {string} [was]
 * @property {boolean} [found] it holds the text that was searched for
 * @property {boolean} [long] it has no members, but can be opened to show all of it
 * @property {number} size how many members it has
 * @property {boolean} [list] they are numbered
 * @property {number} [from] the index of the first that is listed
 * @property {Field[]} [members] those that were asked for
 *
 * @typedef {{id: string, type: string, scene: string, process?: string}} Owner
 * @typedef {Owner & {version: number, built_in: boolean, state: Field}} Component
 * @typedef {{scenes: {name: string, size: number, components: Component[]}[], size: number}} Tree
 * @typedef {{field: string, from?: string, to?: string}} Change
 * @typedef {{records: (Owner & {kind: string, changes: Change[], size: number})[], size: number}} Diff
 *
 * @typedef {"recorded" | "checked" | "unchecked" | "other-build" | "earlier" | "unknown"} Basis
 * @typedef {{basis: Basis, exact: boolean, meaning: string}} Certainty
 * @typedef {Certainty & {process: string, since: number, as_of: number, diverges: boolean, changes: Diff}} Part
 *   the components of the host, or of one guest; changes covers the seqs from since to as_of
 *
 * @typedef {object} State
 * @property {boolean} exact
 * @property {Basis} basis the weakest of the parts
 * @property {Part[]} parts the host's comes first
 * @property {number} through the last seq of the step
 * @property {number} input its first
 * @property {Tree} tree
 * @property {string} [picture]
 * @property {string} [trouble]
 *
 * @typedef {Change & {seq: number, time: number, subject: string, source: string, exact: boolean, basis: Basis, since: number}} Edit
 * @typedef {{seq: number, time: number, value: number | null, sure: boolean}} Point it holds until the next
 * @typedef {Certainty & {type: string, edits: Edit[], before: number, after: number, points: Point[], thinned: boolean, progress: number, replaying: boolean, trouble?: string}} History
 *
 * @typedef {{seq: number, what: string, differences: {what: string, recorded?: string, replayed?: string}[], more: number, notes: string[]}} Divergence
 * @typedef {{invariant: string, process?: string, cause: string, input: Message}} Broken
 * @typedef {{done: boolean, progress: number, messages: number, divergence?: Divergence, broken?: Broken, unverified?: string[]}} Verdict
 *
 * @typedef {{seq: number, subject: string, took: number, mostly: string}} SlowStep
 * @typedef {{done: boolean, progress: number, steps: number, took: number, points: Point[], slowest: SlowStep[]}} Profile
 *
 * @typedef {object} Slot
 * @property {string} slot
 * @property {string} saved
 * @property {number} play_time
 * @property {string} scene
 * @property {string} game
 * @property {string} session
 * @property {number} seq
 * @property {[string, string][]} custom
 * @property {string} [thumbnail] a data URL
 *
 * @typedef {object} Answers
 * @property {Session} session
 * @property {Position} locate
 * @property {Timeline} timeline
 * @property {Page} messages
 * @property {{count: number, searched: number, trouble?: string}} count
 * @property {{seq: number}} mark
 * @property {Chain} why
 * @property {State} state
 * @property {History} history
 * @property {Verdict} verify
 * @property {Profile} profile
 * @property {{slots: Slot[], size: number, names: string[], trouble?: string}} slots
 * @property {{about: Slot, records: number, tree: Tree}} slot
 * @property {Diff} diff
 *
 * @typedef {Record<string, string | number | boolean>} Params
 */

/**
 * @param {string} route
 * @param {Params} params
 * @param {AbortSignal} [signal]
 */
export async function request(route, params, signal) {
  const given = Object.entries(params).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const response = await fetch(`api/${route}?${new URLSearchParams(given)}`, { signal }).catch((error) => {
    throw signal?.aborted
      ? error
      : new Error("The viewer has stopped. Run the view command again, and open the URL that it prints.");
  });
  if (!response.ok) throw new Error((await response.text()).trim(), { cause: response.status });
  return response;
}

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Params} params
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Route]>}
 */
export async function get(route, params, signal) {
  const answer = await (await request(route, params, signal)).json();
  signal?.throwIfAborted();
  return answer;
}

/**
 * Yields the answers of a long job, each fuller than the last.
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Params} params
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Answers[Route]>}
 */
export async function* stream(route, params, signal) {
  const { body } = await request(route, params, signal);
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; (chunk = (await reader?.read())?.value) !== undefined;) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      signal.throwIfAborted();
      const answer = JSON.parse(line);
      if (answer.failed) throw new Error(answer.failed);
      yield answer;
    }
  }
}
