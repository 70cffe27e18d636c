/** The game's refusal of a message, with a code such as 409. */
export class Refusal extends Error {
  /**
   * @param {number} code
   * @param {string} text
   */
  constructor(code, text) {
    super(text);
    this.name = "Refusal";
    this.code = code;
  }
}

/** @param {import("@nats-io/nats-core").Msg} message */
export function refusalOf(message) {
  const code = message.headers?.get("Nats-Service-Error-Code");
  return code ? new Refusal(Number(code), message.headers?.get("Nats-Service-Error") ?? "") : undefined;
}
