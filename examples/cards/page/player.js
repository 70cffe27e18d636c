// A player's connection to one game: its own input subject, inbox and events.

import { wsconnect } from "./vendor/nats.js";

/** @typedef {{table: string, user: string, password: string}} Ticket */

const timeout = 10_000;

/** The game's refusal of a command or query. */
export class Refusal extends Error {}

/**
 * @param {string} url
 * @param {Ticket} ticket
 * @param {(topic: string, payload: any) => void} hear gets every event that this player may see
 */
export async function join(url, { table, user, password }, hear) {
  const game = `_reprise.${table}`;
  const mine = `${game}.player.${user}`;
  const nats = await wsconnect({
    servers: url,
    user: `${table}.${user}`,
    pass: password,
    inboxPrefix: `${mine}.inbox`,
    reconnect: false, // the lobby may have to open the table first
  });
  for (const prefix of [`${game}.public.`, `${mine}.events.`]) {
    nats.subscribe(`${prefix}>`, {
      callback: (error, message) => {
        if (!error) hear(message.subject.slice(prefix.length), message.json());
      },
    });
  }
  return {
    closed: nats.closed(),
    close: () => nats.close(),

    /**
     * Sends a command or query, and returns its answer.
     * @param {string} topic
     * @param {object} payload
     * @returns {Promise<any>}
     */
    async call(topic, payload = {}) {
      const reply = await nats.request(`${mine}.in.${topic}`, JSON.stringify(payload), { timeout });
      if (reply.headers?.has("Nats-Service-Error-Code")) throw new Refusal(reply.headers.get("Nats-Service-Error"));
      return reply.json();
    },
  };
}
