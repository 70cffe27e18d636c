package machine

import "fmt"

// These rules were not in force when logs of format 1 were written.
const (
	ruleVeto   = "a game with a type that can veto autosaves is now autosaved before a scene change or a new game"
	ruleLost   = "a save now goes on without a process that has missed a barrier, and no later barrier waits for it"
	ruleAnswer = "an error from an OnAnswer handler is now logged with its answer"
	ruleJoin   = "a process can no longer join a game that is quitting"
)

// NewRule names such a rule that has made a difference since the machine was restored, or is empty.
func (m *Machine) NewRule() string {
	if m.newRule == "" && m.command.undone != 0 {
		return fmt.Sprintf("the command at seq %d changed the game and was then refused, and a refused command is now undone", m.command.undone)
	}
	return m.newRule
}
