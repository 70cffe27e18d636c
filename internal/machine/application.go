package machine

import (
	"slices"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/lifecycle"
)

// WithApplication returns game if it has the application module, and otherwise a
// copy with one that has no hooks. Whatever drives a host calls it first.
func WithApplication(game *lifecycle.Game) *lifecycle.Game {
	if slices.ContainsFunc(game.Modules, func(m lifecycle.Module) bool { return m.Name == application.Domain }) {
		return game
	}
	whole := *game
	whole.Modules = slices.Concat([]lifecycle.Module{application.Module(application.Hooks{})}, game.Modules)
	return &whole
}
