package server

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANewConnectionIsNoNewAllowanceOfBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Server{links: map[uint64]*link{}}
		m := &Mount{server: s, links: map[*link]struct{}{}, players: map[string]*player{}}
		floods := func() bool {
			l := &link{joined: make(chan struct{})}
			require.True(t, s.register(l) && m.join(l, "ann"))
			defer s.unregister(l)
			return l.player.traffic.AllowN(time.Now(), playerBytesPerSecond)
		}
		assert.True(t, floods())
		assert.False(t, floods())
		time.Sleep(time.Second)
		synctest.Wait()
		assert.Empty(t, m.players)
	})
}
