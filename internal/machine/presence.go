package machine

import (
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/lifecycle"
)

// Who is connected belongs to the session, so no load changes it.

// PresenceInput returns the input that tells a host of a player's arrival or departure.
func PresenceInput(player string, present bool) bus.Message {
	topic := lifecycle.PlayerLeft
	if present {
		topic = lifecycle.PlayerArrived
	}
	return ownInput(topic, bus.SourceHost, lifecycle.Presence{Player: player})
}

func isPresence(topic string) bool {
	return topic == lifecycle.PlayerArrived.Topic() || topic == lifecycle.PlayerLeft.Topic()
}

func (h *Host) checkPresence(in *bus.Message, p *lifecycle.Presence) *bus.Error {
	if h.state.Closing || h.state.Players[p.Player] == (in.Topic == lifecycle.PlayerArrived.Topic()) {
		return bus.ErrRefused.Withf("that is no news of the player %q, or the game is quitting", p.Player)
	}
	return nil
}

func (h *Host) playerArrived(p *lifecycle.Presence) error {
	if h.state.Players == nil {
		h.state.Players = map[string]bool{}
	}
	h.state.Players[p.Player] = true
	h.watchers.setting.end()
	return nil
}

func (h *Host) playerLeft(p *lifecycle.Presence) error {
	delete(h.state.Players, p.Player)
	h.watchers.setting.end()
	return nil
}

func (s *scope) Players() []string {
	if !s.m.isHost() {
		erased.Abort("only the host knows which players are present: Request lifecycle.GetStatus")
	}
	s.readSetting()
	return sortedKeys(s.m.state.Players)
}
