package server

import (
	"time"

	"github.com/reprise/reprise/internal/net/protocol"
)

// silenceChecks is how often a player's connection is looked at within [protocol.PlayerSilence].
const silenceChecks = 7

// cutWhenSilent ends a connection that no longer answers the server's pings. It counts
// checks and not time, since a host that was frozen has sent no pings meanwhile.
func (l *link) cutWhenSilent() {
	time.AfterFunc(protocol.PlayerSilence/silenceChecks, func() {
		switch silent := l.silent.Load(); {
		case l.ended.Err() != nil:
			return
		case silent >= silenceChecks:
			l.cut()
			return
		case silent > 0:
			l.silent.CompareAndSwap(silent, silent+1)
		}
		l.cutWhenSilent()
	})
}

// connectionCost is what a connection counts as in a player's traffic, since arriving and leaving are logged.
const connectionCost = 32 << 10

// tellPresence tells the host if a player has come or gone since it was last told. The news goes the
// way of the player's inputs, and is on its way before this returns, so the host gets both in order.
func (m *Mount) tellPresence(p *player) {
	p.telling.Lock()
	defer p.telling.Unlock()
	m.server.mu.Lock()
	present, closed := p.connections > 0, m.closed
	m.server.mu.Unlock()
	if closed || present == p.told {
		return
	}
	p.told = present
	m.playerGate.pass(operationCost, func() {
		if conn := m.PlayersConn(); conn.Publish(m.subjects.Presence(p.name, present), nil) == nil {
			_ = conn.Flush() // both fail only if the host is gone
		}
	})
}
