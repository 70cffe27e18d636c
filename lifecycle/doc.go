// Package lifecycle is what a game's author uses: it defines components, and says
// how they start, pause, save, stop and get their messages, in a guaranteed order.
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
// # Where to look
//
//   - The game: [Game], [Module], [NamedScenes], [LoadedScenes].
//   - Its types: [Define], and every function that returns an [Option].
//   - Inside a hook or handler: [Context], [Register], [Spawn], [SpawnAs], [Ref],
//     [All], [First], [Count].
//   - Later and slower work: [Schedule], [NewTask], [Progress].
//   - The built-in topics, such as [LoadScene], [WriteSave], [Pause] and [Failed],
//     with their payloads.
//
// A game must be deterministic. Whatever could differ between two runs (time,
// outside messages, files, task results, the seed) reaches it as a logged input,
// so the same inputs always give the same steps.
package lifecycle
