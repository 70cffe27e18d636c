package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/report"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

type naming struct {
	Name string `json:"name" reprise:"secret"`
}

var christen = bus.NewCommand[naming]("hero", "christen")

func namingGame[T any](version string, do func(*T, *lifecycle.Context, naming) error, more ...lifecycle.Option) *lifecycle.Game {
	return &lifecycle.Game{Name: "hero", Version: version,
		Types: []lifecycle.Type{lifecycle.Define[T]("hero", append(more, lifecycle.Handle(christen, do))...)},
		Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, state.IDFor("hero"), new(T)); return nil }}
}

func playIn(t *testing.T, game *lifecycle.Game, dir string, do func(*gametest.Game), o ...gametest.Option) {
	t.Run("play", func(t *testing.T) {
		do(gametest.Start(lenient{t}, game, append(o, gametest.Dir(dir), gametest.Lenient(), gametest.NoReplay())...))
	})
}

func TestAReportShowsADivergenceInARenamedField(t *testing.T) {
	type v1 struct {
		Name string `reprise:"secret"`
		Gold int
	}
	type v2 struct {
		Name  string `reprise:"secret"`
		Coins int    `reprise:"was=Gold"`
	}
	dir := t.TempDir()
	playIn(t, namingGame("1", func(h *v1, _ *lifecycle.Context, f naming) error { h.Name = f.Name; h.Gold += 10; return nil }), dir,
		func(g *gametest.Game) { gametest.Send(g, christen, naming{"Rumpelstiltskin"}); g.Quit() })
	second := namingGame("2", func(h *v2, _ *lifecycle.Context, f naming) error { h.Name = f.Name; h.Coins += 999; return nil })
	r := verifyAll(t, second, dir)
	require.False(t, r.OK)
	path, _ := write(t, dir, report.Options{})
	r = verifyAll(t, second, path)
	assert.False(t, r.OK, "the report hides it: %v", r)
}

func TestASecretIsFoundInTheCutCauseOfAnUnappliedInput(t *testing.T) {
	type big struct {
		Name string `reprise:"secret"`
		Map  []byte
	}
	token := "eyJhbGciOi" + strings.Repeat("Zx81kQ", 60)
	dir := t.TempDir()
	first := namingGame("1", func(h *big, _ *lifecycle.Context, f naming) error {
		h.Name, h.Map = f.Name, make([]byte, 3<<20)
		return nil
	})
	second := namingGame("2", func(_ *big, _ *lifecycle.Context, f naming) error { return fmt.Errorf("bad token %s", f.Name) })
	playIn(t, first, dir, func(g *gametest.Game) {
		for range 4 {
			gametest.Send(g, christen, naming{token})
		}
		g.Crash()
		g.Restart(second, gametest.Lenient(), gametest.NoReplay())
		require.NotEmpty(t, gametest.Heard(g, lifecycle.Unapplied))
		g.Quit()
	})
	path, _ := write(t, dir, report.Options{})
	assert.Empty(t, unpackReport(t, path).placesOf(token[:20]))
}

func TestAFieldThatTheMarksNeverKnewIsNotCompared(t *testing.T) {
	type v1 struct {
		Name string
		Gold int
	}
	type v2 struct {
		Name string `reprise:"secret"`
	}
	dir, earn := t.TempDir(), bus.NewCommand[int]("hero", "earn")
	first := &lifecycle.Game{Name: "hero",
		Types: []lifecycle.Type{lifecycle.Define[v1]("hero", lifecycle.Handle(earn, func(h *v1, _ *lifecycle.Context, n int) error { h.Gold += n; return nil }))},
		Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, state.IDFor("hero"), &v1{}); return nil }}
	playIn(t, first, dir, func(g *gametest.Game) { gametest.Send(g, earn, 10); g.Quit() })
	path, _ := write(t, dir, report.Options{Game: namingGame("2", func(*v2, *lifecycle.Context, naming) error { return nil })})
	r := verifyAll(t, first, path)
	assert.True(t, r.OK, "%v", r)
}

func TestASecretIsFoundWhereverAnErrorCutsIt(t *testing.T) {
	for _, format := range []string{"no %.12s", "%.12q is no good", "%.40s, which is no good", "%.12s… is no good"} {
		dir := t.TempDir()
		game := namingGame("1", func(_ *struct{ N int }, _ *lifecycle.Context, f naming) error { return fmt.Errorf(format, f.Name) })
		playIn(t, game, dir, func(g *gametest.Game) {
			require.Error(t, gametest.Begin(g, christen, naming{"eyJhbGciOi" + strings.Repeat("Zx81ké", 60)}).Err())
			g.Quit()
		})
		path, _ := write(t, dir, report.Options{})
		assert.Empty(t, unpackReport(t, path).placesOf("eyJhbGci"), format)
	}
}

func TestAMarkReachesTheVersionsBeforeAMigration(t *testing.T) {
	type v1 struct {
		Tok, Mail, Title string
		Gold             int
	}
	type account struct {
		Mail string `reprise:"secret"`
	}
	type v2 struct {
		Token   string `reprise:"secret"`
		Account account
		Title   string
		Coins   int
	}
	dir, n := t.TempDir(), 0
	first := namingGame("1", func(h *v1, _ *lifecycle.Context, _ naming) error {
		n++
		*h = v1{fmt.Sprint("token-", n), fmt.Sprint("mail-", n), "Spinner", 4711}
		return nil
	})
	playIn(t, first, dir, func(g *gametest.Game) {
		gametest.Send(g, christen, naming{})
		gametest.Send(g, christen, naming{})
		g.Quit()
	})
	second := namingGame("2", func(*v2, *lifecycle.Context, naming) error { return nil },
		lifecycle.Migrate(func(o v1) (v2, error) { return v2{o.Tok, account{o.Mail}, o.Title, o.Gold}, nil }))
	playIn(t, second, dir, func(g *gametest.Game) { g.Quit() })
	path, contents := write(t, dir, report.Options{})
	assert.Empty(t, unpackReport(t, path).placesOf("token-1", "mail-1"))
	assert.Equal(t, []string{"type hero .Account.Mail", "type hero .Mail", "type hero .Tok", "type hero .Token"}, contents.LeftOut.Marked)
}
