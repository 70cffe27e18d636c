package jetstream

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"golang.org/x/mod/semver"
)

const (
	// minPayload is the least max_payload that leaves a message room beside its headers.
	minPayload = 32 << 10
	// vetEvery is how often a running node looks at the servers that it is not connected to.
	vetEvery = 30 * time.Second
)

// vet refuses the server that a connection is to, if no game can be kept on a cluster with it.
func vet(conn *natsgo.Conn) error {
	server, version := conn.ConnectedUrlRedacted(), conn.ConnectedServerVersion()
	if u, err := url.Parse(server); err == nil {
		server = u.Host
	}
	if tracesAnywhere(version) {
		return fmt.Errorf("the server at %s runs nats-server %s, on which any user, even a player, can write into the game's log\nupgrade every server to 2.11.15 or 2.12.6, or later", server, version)
	}
	if limit := conn.MaxPayload(); version != "" && limit < minPayload {
		return fmt.Errorf("the server at %s has a max_payload of %d bytes: raise it to at least %d, or remove that line", server, limit, minPayload)
	}
	return nil
}

// tracesAnywhere reports whether a server sends a message's trace to any subject that
// its Nats-Trace-Dest names, whatever the sender may publish on, or is older still.
func tracesAnywhere(version string) bool {
	v, fixed := "v"+version, "v2.12.6"
	if semver.MajorMinor(v) == "v2.11" {
		fixed = "v2.11.15"
	}
	return semver.IsValid(v) && semver.Compare(v, fixed) < 0
}

// known returns the listed servers, and the others that they have told a connection of.
func (s servers) known(conn *natsgo.Conn) []*url.URL {
	urls := slices.Clone(s.urls)
	for _, address := range conn.DiscoveredServers() {
		if u, err := url.Parse(address); err == nil {
			u.User = s.urls[0].User
			urls = append(urls, u)
		}
	}
	return urls
}

// keepVetting returns why a server is refused, or ends with ctx. It looks at once
// when a server has joined, or one of the node's connections has moved.
func (s servers) keepVetting(ctx context.Context, game *space, conns ...*natsgo.Conn) error {
	conns = append(conns, game.api.Conn())
	seen, vetted := "", time.Now()
	for pause(ctx, lookEvery) == nil {
		now := fmt.Sprint(slices.Sorted(slices.Values(game.api.Conn().DiscoveredServers())))
		for _, conn := range conns {
			if err := vet(conn); err != nil { // one name can lead to several servers
				return err
			}
			now += fmt.Sprint(" ", conn.Stats().Reconnects, conn.IsConnected())
		}
		if now != seen || time.Since(vetted) > vetEvery {
			missing, refusal := s.inspect(ctx, game, false, func(string, error) {})
			if err := cmp.Or(refusal, adviseConfig(missing, game.subjects)); err != nil {
				return err
			}
			seen, vetted = now, time.Now()
		}
	}
	return nil
}
