package login_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/net/login"
)

func TestListsAreSplitBetweenURLsAndNeverInAPassword(t *testing.T) {
	for list, hosts := range map[string]string{
		"a:1":                                   "a:1",
		"a:1, b:2,":                             "a:1,b:2",
		"nats://u:12,se,cret@a:1":               "a:1",
		"u:se,cret@a:1,u:se,cret@b:2":           "a:1,b:2",
		"nats://a:1,nats://u:se,cret@b:2,c:3":   "a:1,b:2,c:3",
		"tls://u:se%2Ccret@a:1,wss://b:2/proxy": "a:1,b:2",
	} {
		servers, err := login.ParseServers(list)
		require.NoError(t, err, list)
		assert.Equal(t, hosts, servers.String(), list)
	}
	for _, bad := range []string{"", "a:1,,b:2", "nats://u:se/cret@a:1", "nats://u:12/cret@a:1", "nats://u:secret@a:x"} {
		_, err := login.ParseServers(bad)
		assert.ErrorIs(t, err, login.ErrBadURL, bad)
	}
}
