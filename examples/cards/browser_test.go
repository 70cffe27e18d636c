package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/cards/briscola"
	"github.com/reprise/reprise/internal/testkit/browsertest"
)

const lost = "the connection is lost. Trying again…"

func TestThePage(t *testing.T) {
	browsertest.Each(t, func(t *testing.T, b *browsertest.Browser) {
		b.Run(t, "two people play through a reload and a restart", twoPeoplePlay)
		b.Run(t, "the printed URL works with no proxy", noProxy)
		b.Run(t, "the house plays", theHousePlays)
		b.Run(t, "a stalled move is pending and played once", stalledMove)
		b.Run(t, "a late move is not played in a later turn", lateMove)
		b.Run(t, "a double tap is one move", doubleTap)
		b.Run(t, "a seat survives a lost reply", lostSeatReply)
		b.Run(t, "another deal waits for both", anotherDeal)
		b.Run(t, "a silent connection is noticed at both ends", silentConnection)
		b.Run(t, "a cut connection is told in plain words", cutConnection)
		b.Run(t, "too many tabs are told so", tooManyTabs)
		b.Run(t, "keys play no card behind the rules", keysBehindTheRules)
		b.Run(t, "the focus stays in the hand", focusStays)
		b.Run(t, "the table fits small screens", smallScreens)
		b.Run(t, "a full lobby lets a game go on", fullLobby)
		b.Run(t, "a dead link says so at once", deadLinks)
		b.Run(t, "the client names an origin that is refused", wrongOrigin)
	})
}

func twoPeoplePlay(t *testing.T, b *browsertest.Browser) {
	const markup = "<img src=x> & Grace"
	dir := t.TempDir()
	c := start(t, dir, "127.0.0.1:0")
	ada := c.visit(b, "")
	table := ada.sit(markup, "#invite")
	assert.Equal(t, ada.list("[location.href]"), ada.list(`[document.getElementById("link").value]`))
	grace := c.visit(b, table)
	grace.await("#welcome", markup)
	grace.sit("Grace", "#sit")
	grace.await("#their-seat .name", markup)

	for move := range 8 {
		switch move {
		case 2:
			hand := grace.shown("#my-hand .card")
			grace.reload()
			grace.await("#my-hand .card", hand)
		case 5:
			c.stop()
			ada.Await("problems.length")
			start(t, dir, strings.TrimPrefix(c.url, "http://"))
		}
		mover, other := ada, grace
		if ada.shown("#my-seat.to-play") == "" {
			mover, other = grace, ada
		}
		mover.Show()
		card := mover.awaitTurn()[0]
		mover.Click("#my-hand .card")
		mover.await("#trick .card:not(.theirs)", card)
		other.Show()
		other.await("#trick .theirs", card)
	}
	assert.Equal(t, []string{lost}, ada.list("problems"))
}

func noProxy(t *testing.T, b *browsertest.Browser) {
	tab := b.Open(start(t, t.TempDir(), "127.0.0.1:0").url)
	defer tab.Close()
	tab.Await(`document.activeElement.id === "name"`)
	tab.Press(browsertest.Letter('a'))
	tab.Press(browsertest.Enter)
	tab.Await(`document.getElementById("status").innerText === "Your turn"`)
}

func theHousePlays(t *testing.T, b *browsertest.Browser) {
	w := start(t, t.TempDir(), "127.0.0.1:0").visit(b, "")
	w.sit("Ada", "#house")
	w.awaitTurn()
	w.Press(browsertest.Digit('2'))
	w.await("#stock p", "32 left")
	assert.Empty(t, w.shown("#note"), "the house never leaves")
}

// awaitAnswerThatTakes plays on until the page's player can trump a trick, and returns that card's place in a full hand.
func (m match) awaitAnswerThatTakes() (place int) {
	table := playUntil(m.t, m.players, func(table briscola.Public) bool {
		if table.Turn != 0 || table.Trick[0] != "" || table.Trick[1] == "" || table.Stock == 0 {
			return false
		}
		hand := m.players[0].view(m.t).Hand.Cards
		place = slices.IndexFunc(hand, func(c briscola.Card) bool { return c[1] == table.Trump[1] && c[1] != table.Trick[1][1] })
		return place >= 0
	})
	m.Await(fmt.Sprintf(`shown("#trick .card") === %q && shown("#stock p").startsWith("%d left")`, table.Trick[1], table.Stock))
	m.awaitTurn()
	return place
}

func cardAt(place int) string { return fmt.Sprintf("#my-hand .card:nth-child(%d)", place+1) }

func (m match) moment() int { return m.players[1].view(m.t).Table.Moment }

func stalledMove(t *testing.T, b *browsertest.Browser) {
	m := newMatch(t, b, "Ada", "Grace")
	for name, spoil := range map[string]func(){"stalled": m.net.Stall, "reply lost": m.net.StallReplies} {
		place := m.awaitAnswerThatTakes() // so a second card would be a lawful lead
		card, before := m.shown(cardAt(place)), m.moment()
		spoil()
		m.Click(cardAt(place))
		assert.Equal(t, card, m.shown("#my-hand .pending"), name)
		assert.Equal(t, "Sending…", m.shown("#note"), name)
		assert.Empty(t, m.shown(playable), name)
		m.Click(cardAt((place + 1) % 3))
		if name == "reply lost" {
			require.Eventually(t, func() bool { return m.moment() > before }, patience, 10*time.Millisecond)
			m.net.Cut()
			m.await("#problem", "Trying again")
			assert.Equal(t, card, m.shown("#my-hand .pending"), name)
		}
		m.net.Mend()
		m.await("#trick .card", card)
		m.awaitTurn()
		assert.Equal(t, before+1, m.moment(), name)
		assert.Empty(t, m.shown("#problem, #note, .pending"), name)
	}
}

func lateMove(t *testing.T, b *browsertest.Browser) {
	m := newMatch(t, b, "Ada", "Grace")
	kept, before := m.awaitTurn()[2], m.moment()
	m.net.Stall()
	m.Click(cardAt(2))
	// Meanwhile the same player plays on elsewhere, until it is that seat's turn again.
	playUntil(t, m.players, func(table briscola.Public) bool { return table.Moment > before && table.Turn == 0 })
	before = m.moment()
	m.net.Mend()
	m.Await(`!shown(".pending")`)
	assert.Contains(t, m.awaitTurn(), kept)
	assert.Equal(t, before, m.moment())
}

func doubleTap(t *testing.T, b *browsertest.Browser) {
	m := newMatch(t, b, "Ada", "Grace")
	card, before := cardAt(m.awaitAnswerThatTakes()), m.moment()
	// The second tap comes at the worst time: just as another card has slid into that place.
	m.Eval(fmt.Sprintf(`new MutationObserver((_, observer) => {
		observer.disconnect();
		document.querySelector(%q).click();
		window.tapped = true;
	}).observe(document.getElementById("my-hand"), {childList: true})`, card), nil)
	m.Click(card)
	m.Await(fmt.Sprintf(`window.tapped && (shown(%q) || shown("#their-seat.to-play"))`, playable))
	assert.Equal(t, before+1, m.moment())
}

func lostSeatReply(t *testing.T, b *browsertest.Browser) {
	c := start(t, t.TempDir(), "127.0.0.1:0")
	for _, reloads := range []bool{false, true} {
		first := ask[ticket](c, "/tables", `{"name": "Ada"}`)
		ada, w := c.seat(first), c.visit(b, first.Table)
		w.Await(`shown("#sit")`)
		w.net.StallReplies()
		w.submit("Grace", "#sit")
		require.Eventually(t, func() bool { return ada.view(t).Table.Trump != "" }, patience, 10*time.Millisecond)
		w.await("#welcome", "Taking your seat")
		if reloads {
			w.Eval("window.fetch = () => new Promise(() => {})", nil) // this page never learns of its seat
		}
		w.net.Cut()
		w.await("#problem", "Trying again")
		w.net.Mend()
		if reloads {
			w.reload()
		}
		w.await("#my-seat .name", "Grace")
		assert.Empty(t, w.shown("#problem"))
	}
}

func anotherDeal(t *testing.T, b *browsertest.Browser) {
	c := start(t, t.TempDir(), "127.0.0.1:0")
	ada := c.visit(b, "")
	table := ada.sit("Ada", "#invite")
	grace := c.visit(b, table)
	grace.sit("Grace", "#sit")
	players := [2]*player{c.seat(ada.ticket(table)), c.seat(grace.ticket(table))}
	press := func(w window) {
		w.Show()
		w.Await(`shown('#again[aria-disabled="false"]')`)
		w.Click("#again")
	}
	awaitDeal := func() {
		for _, w := range []window{ada, grace} {
			w.await("#stock p", "34 left")
			assert.Empty(t, w.list("problems"))
		}
	}

	playUntil(t, players, isOver)
	grace.Await(`shown("#again")`)
	result := grace.shown("#status, .score")
	assert.Regexp(t, `(wins?|draw), \d+`, result)
	press(ada)
	ada.await("#note", "Waiting for your opponent")
	grace.await("#note", "wants another deal")
	assert.Equal(t, result, grace.shown("#status, .score"))
	press(grace)
	awaitDeal()

	playUntil(t, players, isOver)
	for _, w := range []window{ada, grace} { // neither knows of the other's press
		w.Await(`shown("#again")`)
		w.net.Stall()
		press(w)
	}
	ada.net.Mend()
	grace.net.Mend()
	awaitDeal()
}

func silentConnection(t *testing.T, b *browsertest.Browser) {
	c := start(t, t.TempDir(), "127.0.0.1:0")
	ada := c.visit(b, "")
	grace := c.visit(b, ada.sit("Ada", "#invite"))
	grace.sit("Grace", "#sit")
	ada.Show()
	card := ada.awaitTurn()[0]
	// A socket whose peer is silent takes a browser 20 seconds or more to close. Here it never does.
	ada.Eval("(window.closeSocket = WebSocket.prototype.close, WebSocket.prototype.close = () => {})", nil)
	ada.net.Stall()
	ada.Click("#my-hand .card")
	ada.await("#problem", "Trying again")
	grace.await("#note", "has left the table")

	ada.Eval("WebSocket.prototype.close = closeSocket", nil)
	ada.net.Mend()
	grace.await("#trick .card", card)
	grace.Await(`!shown("#note")`)
	ada.await("#trick .card", card)
	assert.Equal(t, []string{lost}, ada.list("problems"))
}

func cutConnection(t *testing.T, b *browsertest.Browser) {
	c := start(t, t.TempDir(), "127.0.0.1:0")
	w := c.visit(b, "")
	w.Await(`shown("#house")`)
	w.net.Cut()
	w.submit("Ada", "#house")
	w.await("#problem", "Trying again")
	w.net.Mend()
	hand := w.awaitTurn()

	w.net.Cut()
	w.await("#problem", "Trying again")
	assert.Empty(t, w.shown(playable))
	assert.Equal(t, []string{"brightness(0.8)"}, w.list(`(settle(), [getComputedStyle(all("#my-hand .card")[0]).filter])`))
	w.Click("#my-hand .card")
	w.Press(browsertest.Digit('2'))
	w.net.Mend()
	assert.Equal(t, hand, w.awaitTurn())
	assert.Empty(t, w.shown("#problem"))
	assert.Equal(t, []string{lost}, w.list("problems"))
}

func tooManyTabs(t *testing.T, b *browsertest.Browser) {
	c := start(t, t.TempDir(), "127.0.0.1:0")
	first := ask[ticket](c, "/tables", `{"name": "Ada"}`)
	second := ask[ticket](c, "/tables/"+first.Table+"/seat", `{"name": "Grace"}`)
	var last *player
	for range 8 {
		last = c.seat(second)
	}
	w := c.visit(b, first.Table)
	w.Eval(fmt.Sprintf(`localStorage.setItem("ticket %[1]s", JSON.stringify({table: %[1]q, user: "north", password: %q}))`, second.Table, second.Password), nil)
	w.reload()
	w.await("#problem", "many connections: a player may have 8")
	last.Close()
	w.await("#my-seat .name", "Grace")
}

func keysBehindTheRules(t *testing.T, b *browsertest.Browser) {
	m := newMatch(t, b, "Ada", "Grace")
	hand := m.awaitTurn()
	m.Click("#show-rules")
	m.await("#rules", "High to low")
	for _, digit := range "123" {
		m.Press(browsertest.Digit(digit))
	}
	m.Click("#my-hand .card") // which only closes the rules
	m.Await(`!shown("#rules")`)
	require.Equal(t, strings.Join(hand, " "), m.shown(playable))
	m.Press(browsertest.Digit('3'))
	m.await("#trick .card", hand[2])
}

func focusStays(t *testing.T, b *browsertest.Browser) {
	m := newMatch(t, b, "Ada", "Grace")
	focused := func(selector string) { m.Await(fmt.Sprintf("document.activeElement.matches(%q)", selector)) }
	hand := m.awaitTurn()
	m.Eval(fmt.Sprintf("document.querySelector(%q).focus()", cardAt(1)), nil)
	m.Press(browsertest.Enter)
	m.await("#trick .card", hand[1])
	assert.Equal(t, []string{hand[2]}, m.list("[document.activeElement.dataset.card]"))

	playUntil(t, m.players, isOver)
	focused(`#again[aria-disabled="false"]`)
	m.Press(browsertest.Enter)
	require.NoError(t, briscola.Ready.Call(t.Context(), m.players[1], bus.None{}))
	focused("#my-hand .card")
}

func smallScreens(t *testing.T, b *browsertest.Browser) {
	sizes := [][2]int{{360, 640}, {320, 568}, {844, 340}, {667, 375}, {1100, 700}}
	fits := func(w window, scene string, selectors ...string) {
		for _, size := range sizes {
			w.SetViewport(size[0], size[1])
			quoted := `["h1", "#show-rules", "` + strings.Join(selectors, `", "`) + `"]`
			assert.Empty(t, w.list("misplaced("+quoted+")"), "%s at %v", scene, size)
			assert.Empty(t, w.list(`all(".points").map((e) => getComputedStyle(e).fontSize).filter((size) => parseFloat(size) < 12)`), "%s at %v", scene, size)
			if os.Getenv("REPRISE_SCREENSHOTS") != "" {
				w.Screenshot(fmt.Sprintf("cards-%s-%dx%d", scene, size[0], size[1]))
			}
		}
	}
	c := start(t, t.TempDir(), "127.0.0.1:0")
	w := c.visit(b, "")
	w.Await(`shown("#invite")`)
	fits(w, "lobby", "#welcome", "#name", "#house", "#invite")
	w.sit("Maria Antonietta Bianchi", "#invite")
	fits(w, "waiting", "#status", "#link", "#my-seat", "#their-seat")

	for scene, name := range map[string]string{"long": "Maria Antonietta Bianchi", "wide": strings.Repeat("W", 24)} {
		m := c.newMatch(b, name, name)
		// The opponent takes the trick and the deal, since that puts a name into the status.
		table := playUntil(t, m.players, func(table briscola.Public) bool {
			return table.Turn == 1 && !slices.Contains(table.Trick[:], "") && table.Stock > 0
		})
		m.await("#stock p", fmt.Sprint(table.Stock, " left"))
		always := []string{"#trick .card", "#my-seat", "#their-seat", "#status", "#stock p"}
		fits(m.window, scene, append(always, "#my-hand .card", "#their-hand .card", ".pile .card")...)
		playUntil(t, m.players, func(table briscola.Public) bool { return table.Over && table.Seats[1].Points > 60 })
		m.players[1].Close()
		m.await("#note", "has left")
		fits(m.window, scene+"-over", append(always, "#note", "#again")...)
	}
}

func fullLobby(t *testing.T, b *browsertest.Browser) {
	flags := config{dir: t.TempDir(), listen: "127.0.0.1:0", tables: 1}
	c := startWith(t, flags)
	w := c.visit(b, "")
	w.sit("Ada", "#house")
	card := w.awaitTurn()[0]

	w.net.Cut()
	c.stop()
	flags.listen = strings.TrimPrefix(c.url, "http://")
	c = startWith(t, flags)
	http.DefaultClient.CloseIdleConnections()
	c.seat(c.newTable()[0]).view(t)
	w.await("#problem", "Trying again")
	w.net.Mend()
	w.awaitTurn()
	w.Click("#my-hand .card")
	w.await("#trick .card", card)

	late := c.visit(b, "")
	late.submit("Late", "#house")
	late.await("#problem", "table is in use")
}

func deadLinks(t *testing.T, b *browsertest.Browser) {
	c := start(t, t.TempDir(), "127.0.0.1:0")
	for table, want := range map[string]string{c.newTable()[0].Table: "that table is full.", "unknown": "there is no such table."} {
		w := c.visit(b, table)
		w.Await(`shown("#start-over")`)
		assert.Equal(t, []string{want}, w.list("problems"))
		assert.Empty(t, w.shown("#name"))
		w.Click("#start-over")
		w.Await(`shown("#house")`)
	}
}

func wrongOrigin(t *testing.T, b *browsertest.Browser) {
	c := start(t, t.TempDir(), "127.0.0.1:0")
	south := c.newTable()[0]
	url := ask[map[string]string](c, "/tables/"+south.Table+"/open", "{}")["websocket"] // not through the proxy, which vouches for the page
	w := c.visit(b, "")
	said := w.list(fmt.Sprintf(`import("/vendor/client.js").then(({connect}) => connect({url: %q, namespace: %q, player: "south", password: %q}))
		.catch((error) => [error.message])`, url, south.Table, south.Password))
	assert.Contains(t, said[0], "origin, http://"+w.net.Addr()+", is not among")
}

func TestThePageWithSiteStorageBlocked(t *testing.T) {
	browsertest.EachWithoutStorage(t, func(t *testing.T, b *browsertest.Browser) {
		w := start(t, t.TempDir(), "127.0.0.1:0").visit(b, "")
		require.Equal(t, []string{"SecurityError"}, w.list(`(async () => [localStorage.length])().catch((error) => [error.name])`))
		w.sit("Ada", "#house")
		hand := w.awaitTurn()
		w.reload()
		assert.Equal(t, hand, w.awaitTurn())
	})
}
