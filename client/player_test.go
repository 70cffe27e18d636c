package client_test

import (
	"iter"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/testkit/browsertest"
)

func TestAPlayersCallsApplyOnceThroughLostRepliesAndAboveItsRate(t *testing.T) {
	ctx := within(t)
	node := open(t, reprise.Options{Namespace: "match", Authorize: func(_, password string) bool { return password == "right" }, PlayerRate: 100, PlayerBurst: 1})
	address, err := url.Parse(node.URL())
	require.NoError(t, err)
	proxy := browsertest.NewProxy(t, address.Host)
	address.Host = proxy.Addr()
	_, err = client.ConnectPlayer(address.String(), "ann", "wrong", client.Options{})
	require.ErrorContains(t, err, "the password is wrong")
	ann, err := client.ConnectPlayer(address.String(), "ann", "right", client.Options{})
	require.NoError(t, err)
	defer ann.Close()

	var once sync.Once
	defer node.Observe(func(step *bus.Step) {
		if in := step.Input(); in.Topic == Count.Topic() {
			assert.Equal(t, "player:ann", in.Source)
			once.Do(func() { proxy.Cut(); proxy.Mend() })
		}
	})()
	next, stop := iter.Pull2(Get.Watch(ctx, ann, bus.None{}))
	defer stop()
	for n := range 20 {
		got, err, _ := next()
		require.NoError(t, err)
		require.Equal(t, n, got.Answer)
		require.NoError(t, Count.Call(ctx, ann, n+1))
	}
	assert.ErrorContains(t, Count.Call(ctx, ann, 1), "got 1 after 20")
	assert.ErrorIs(t, Await.Call(ctx, ann, bus.None{}), bus.ErrForbidden)
}
