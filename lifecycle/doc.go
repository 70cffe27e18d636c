// Package lifecycle is the machine at the heart of a game: it starts, pauses,
// saves and stops components in a guaranteed order, and delivers their messages.
// A game needs only the names under "For a game's author", and never a [Machine].
//
// A component is a struct. Its exported fields are its saved state, its hooks
// are optional methods (see [Hook]), and its handlers are declared with [Define]:
//
//	var Move = bus.NewCommand[Point]("player", "move")
//
//	type Player struct{ At Point }
//
//	func (p *Player) move(_ *lifecycle.Context, by Point) error {
//		p.At = p.At.Add(by)
//		return nil
//	}
//
//	var game = &lifecycle.Game{
//		Name:  "walk",
//		Types: []lifecycle.Type{lifecycle.Define[Player]("player", lifecycle.Handle(Move, (*Player).move))},
//		Setup: func(ctx *lifecycle.Context) error {
//			lifecycle.Register(ctx, state.IDFor("player"), &Player{})
//			return nil
//		},
//	}
//
// # For a game's author
//
//   - The game: [Game], [Module], [NamedScenes], [LoadedScenes].
//   - Its types: [Define], and every function that returns an [Option].
//   - Inside a hook or handler: [Context], [Register], [Spawn], [SpawnAs], [Ref],
//     [All], [First], [Count].
//   - Later and slower work: [Schedule], [NewTask], [Progress].
//   - The built-in topics, such as [LoadScene], [WriteSave], [Pause] and [Failed],
//     with their payloads.
//
// # For a driver
//
// A game's author can skip the rest. A node, a replay and the test harness use it
// to run a game, and so does a js/wasm program, which has no node.
//
//   - Stepping: [Machine], [NewMachine], [BootInput], [Duplicate].
//   - Tasks and saves: [Work], [Store], [Upgrade].
//   - Keyframes and crashes: [Restore], [Recovery], [ResumeOptions].
//   - Guests: [JoinInput], [ResumeSeq], [NewGuest], [Reported], [Mismatch], [ErrRejoin].
//
// The machine is pure. Whatever could differ between two runs (time, outside
// messages, files, task results, the seed) enters as an input, so the same
// inputs always give the same steps.
package lifecycle
