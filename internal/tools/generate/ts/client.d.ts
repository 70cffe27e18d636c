// The client of any game. index.d.ts gives it the topics of one.

export interface Options {
  /**
   * The URL that `reprise url` prints, or a player's `ws://` or `wss://` one.
   * A function is called for each attempt to connect, so it can find a host that has moved.
   */
  url: string | (() => string | Promise<string>);
  /** A player's name. Without one, the client is the owner whose credential is in the URL. */
  player?: string;
  password?: string;
  /** By default the one in the owner's credential, or else `app`. */
  namespace?: string;
  /** For how many milliseconds it tries to reconnect. The default is a minute, and a page may want `Infinity`. */
  patience?: number;
  /**
   * Hears of the first connection, of each change of state, and of each attempt to reconnect that fails.
   * The cause is a Refusal if the server has turned the client away. A silent connection is given up within 12 seconds.
   */
  onState?(state: State, cause?: Error): void;
}

export type State = "connected" | "reconnecting" | "closed";

/**
 * The game's refusal of a message, with a code such as 409.
 * Or the server's refusal of a connection: 403 for its credential, and 429 if the player has too many.
 */
export class Refusal extends Error {
  constructor(code: number, text: string);
  readonly code: number;
}

export interface WatchOptions {
  /** The SaveID of the component to ask. */
  to?: string;
  /** Gets the game's refusals. After one by the query's handler, the watch goes on. */
  onRefusal?(refusal: Error): void;
  /** Is called when the game has quit, or the query cannot be watched. */
  onEnd?(): void;
}

export type Stage = "boot" | "scene" | "save" | "load" | "quit";

export interface Barrier {
  barrier: number;
  stage: Stage;
  processes: string[];
  scenes?: string[];
  leaving?: string[];
  slot?: string;
}

export interface Process {
  name: string;
  /** The game waits for each of these, and for any promise that it returns. */
  barriers?: Partial<Record<Stage, (barrier: Barrier) => unknown>>;
  /** Handlers by topic. What one returns is its answer, and it may throw a Refusal. */
  commands?: Record<string, (payload: any) => unknown>;
  queries?: Record<string, (payload: any) => unknown>;
}

type Typed = { payload: unknown; answer: unknown };

/** A payload may be left out if it needs no member. */
type Arguments<P, O> = {} extends P ? [payload?: P, options?: O] : [payload: P, options?: O];

export interface Client<Calls extends Record<keyof Calls, Typed>, Queries extends keyof Calls, Events> {
  readonly state: State;
  /** Is fulfilled when the client has closed: with an error if the host is gone. */
  readonly closed: Promise<Error | undefined>;

  /**
   * Sends a command, query or open event, and gives its answer once that is on disk. Calls are applied
   * in order and once each, also across a lost connection or a crash of the host. A player's calls wait for its rate. It throws a Refusal.
   */
  call<T extends keyof Calls>(topic: T, ...rest: Arguments<Calls[T]["payload"], { to?: string }>): Promise<Calls[T]["answer"]>;
  /** Raises an event that no Go code declares. */
  call(topic: string, payload: unknown, options: { event: true }): Promise<unknown>;

  /** Hears an event from now on, until the result is called. Events in a lost connection's gap are missed, so watch for state. */
  subscribe<T extends keyof Events>(topic: T, hear: (payload: Events[T], seq: number) => void): () => void;

  /** Gives a query's answer at once and after each change, until the result is called. */
  watch<T extends Queries>(topic: T, payload: Calls[T]["payload"], see: (answer: Calls[T]["answer"], seq: number) => void, options?: WatchOptions): () => void;

  /** Gives the state of a record, or undefined if the game has none. */
  getRecord<S = any>(key: string): Promise<S | undefined>;
  /** Keeps any value in the game, which saves and loads it. Its type is its key, unless one is given. */
  putRecord(key: string, state: unknown, more?: { type?: string; process?: string; scene?: string; version?: number; profile?: boolean }): Promise<void>;

  /** Takes part in barriers, and handles topics. It joins again on each new connection. */
  join(process: Process): Promise<void>;

  setFocus(hasFocus: boolean): Promise<void>;
  /** Asks the game to save and quit. */
  quit(): Promise<void>;
  /** Disconnects. Calls that have no reply yet fail, though they may have been applied. */
  close(): Promise<void>;
}
