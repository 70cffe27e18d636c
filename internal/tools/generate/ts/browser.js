export { wsconnect as dial } from "@nats-io/nats-core";
