// Package machine runs one process of a game: step(state, input) -> outputs.
//
// The machine is pure. It touches no clock, file or network. Whatever could
// differ between two runs enters as an input, so the same inputs always give
// the same steps. Package session drives it in live play and in tests, and
// package replay drives it from a log.
//
// A [Machine] is the core: the components, and all that happens to them. Two
// roles are built around it. A [Host] takes inputs and gives each message its
// seq. A [Guest] follows the host's steps, and sends the host what it raises.
//
// The core is made of parts, each in a file of its name:
//
//	table    every component, running or not, and which ones a step has touched
//	timers   the timers that are set, by owner and by when they are due
//	tasks    the pending tasks
//	replies  the replies that were put off
//	jobs     the queue of boots, scene changes, saves and loads
//	courier  delivers a step's messages
//	scope    calls the game's code, and is what that code's Context reaches
//	cast     adds and ends components, and takes them through their start-up
//	loader   the stages of a load and of a scene change
//
// After a crash, [Recover] and [RecoverGuest] make a machine from a log.
package machine
