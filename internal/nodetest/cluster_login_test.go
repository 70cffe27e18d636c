package nodetest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/testkit/clustertest"
)

// newKey returns a key pair, and its public key.
func newKey(t *testing.T, role nkeys.PrefixByte) (nkeys.KeyPair, string) {
	pair, err := nkeys.CreatePair(role)
	require.NoError(t, err)
	public, err := pair.PublicKey()
	require.NoError(t, err)
	return pair, public
}

func TestANodeAndTheToolsLogInWithAKey(t *testing.T) {
	t.Parallel()
	operator, operatorID := newKey(t, nkeys.PrefixByteOperator)
	account, accountID := newKey(t, nkeys.PrefixByteAccount)
	_, systemID := newKey(t, nkeys.PrefixByteAccount)
	user, userID := newKey(t, nkeys.PrefixByteUser)
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		require.NoError(t, err)
		return token
	}
	game := jwt.NewAccountClaims(accountID)
	game.Limits.DiskStorage = jwt.NoLimit
	game.AddMapping("app.>", jwt.WeightedMapping{Subject: "_reprise.app.in.>"})
	game.AddMapping("_reprise.app.out.>", jwt.WeightedMapping{Subject: "app.>"})
	seed, err := user.Seed()
	require.NoError(t, err)
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	require.NoError(t, err)

	for name, login := range map[string]struct {
		file   []byte
		config string
	}{
		"seed": {seed, fmt.Sprintf("authorization { users: [{ nkey: %s }] }\n%s", userID, buildLedger(t).Succeed(t, "nats-config"))},
		"creds": {creds, fmt.Sprintf("authorization {}\njetstream {}\noperator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload { %[2]s: %s, %s: %s }\n",
			sign(jwt.NewOperatorClaims(operatorID), operator), systemID, sign(jwt.NewAccountClaims(systemID), operator), accountID, sign(game, operator))},
	} {
		t.Run(name, func(t *testing.T) {
			places, err := clustertest.Lay(t.TempDir(), 1, login.config)
			require.NoError(t, err)
			running, err := places.Start()
			require.NoError(t, err)
			t.Cleanup(running.Stop)
			binary, url, file := buildLedger(t), running[0].ClientURL(), filepath.Join(t.TempDir(), "key")
			require.NoError(t, os.WriteFile(file, login.file, 0o600))

			assert.Contains(t, binary.Run(t, "run", "--dir", t.TempDir(), "--nats", url).Stderr, "Authorization Violation")
			assert.Contains(t, binary.Run(t, "run", "--dir", t.TempDir(), "--nats", url, "--nats-creds", places[0].Config).Stderr, "neither a .creds file")
			assert.NotContains(t, binary.Run(t, "run", "--dir", t.TempDir(), "--nats", url, "--nats-creds", string(seed)).Stderr, string(seed))
			assert.NotContains(t, binary.StartNode(t, t.TempDir(), "--nats", url, "--nats-creds", file).Quit().Stderr, "subject mappings")
			binary.Env = append(binary.Env, "NATS_CREDS="+file)
			dir := t.TempDir()
			host := binary.StartNode(t, dir, "--nats", url)
			assert.Contains(t, binary.Succeed(t, "status", "--dir", dir), "ledger")
			guest, err := reprise.Join(ledger.Guests[0], reprise.GuestOptions{URL: url, Credentials: file})
			require.NoError(t, err)
			require.NoError(t, guest.Close())
			host.Quit()
			binary.Succeed(t, "replay", "verify", url)
			binary.Succeed(t, "replay", "pull", url, t.TempDir(), "--all")
		})
	}
}
