package testgen_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/internal/tools/testgen"
	"github.com/reprise/reprise/internal/tools/testgen/testdata/shop"
)

// With this variable set, the test binary is the shop's program.
const shopVariable = "BE_THE_SHOP"

func TestMain(m *testing.M) {
	if os.Getenv(shopVariable) != "" {
		cli.Main(shop.Game)
	}
	os.Exit(m.Run())
}

const longDay = 50_000

// playALongDay records so many inputs. Five of them, far apart, open the safe.
func playALongDay(t *testing.T) (dir string) {
	g, random := play(t), rand.New(rand.NewPCG(1, 1))
	for _, digit := range shop.Combination {
		for range longDay/len(shop.Combination) - 1 {
			switch random.IntN(3) {
			case 0:
				gametest.Send(g, shop.Buy, shop.Order{Wares: []shop.Ware{shop.Coins(random.IntN(100))}})
			case 1:
				gametest.Send(g, shop.Pay, random.IntN(100))
			case 2:
				gametest.Send(g, shop.Dial, 6+random.IntN(4))
			}
			g.Advance(time.Duration(random.IntN(20)) * time.Millisecond)
		}
		_ = gametest.Try(g, shop.Dial, digit) // the last one fails
	}
	dir, _ = stop(g)
	return dir
}

// With -v, the line of the subtest "shrink" says how long the command took.
func TestALongLogBecomesATestOfWhatMatters(t *testing.T) {
	processtest.NeedGo(t)
	self, err := os.Executable()
	require.NoError(t, err)
	program := processtest.Binary{Path: self, Env: []string{shopVariable + "=1"}}
	dir, short := playALongDay(t), filepath.Join(t.TempDir(), "short.rlog")

	require.True(t, t.Run("shrink", func(t *testing.T) {
		var shrunk struct {
			Before int `json:"inputs_before"`
			Play   []string
		}
		require.NoError(t, json.Unmarshal([]byte(program.Succeed(t, "replay", "shrink", dir, "-o", short, "--for", "1h", "--stuck-after", "1m", "--json")), &shrunk))
		require.Equal(t, longDay, shrunk.Before)
		require.Equal(t, []string{"app.shop.dial 3", "app.shop.dial 1", "app.shop.dial 4", "app.shop.dial 1", "app.shop.dial 5"}, shrunk.Play)
	}))
	t.Run("test", func(t *testing.T) {
		test := write(t, short, testgen.Options{Dir: shopDir, File: "safe_test.go"})
		require.False(t, test.NeedsLog)
		broken, fixed := compileBothWays(t, map[string]string{shopDir + "/safe_test.go": test.Source})
		result := broken.Run(t)
		require.NotZero(t, result.Code)
		require.Contains(t, result.Stdout, "the safe falls open")
		require.Contains(t, fixed.Succeed(t, "-test.v"), "--- PASS: TestSafe")
	})
}
