package briscola

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

const (
	handSize = 3
	maxName  = 24 // characters
)

var (
	errNoSeat  = bus.ErrBadPayload.Withf("the seat is 0 or 1")
	errNotOver = errors.New("this deal is not over")
)

// Table is the whole game, secrets included.
type Table struct {
	Seats [2]Seat
	Stock []Card // drawn from the front; the last is the trump
	Trump Card
	Trick [2]Card
	Turn  int
	Deals int
}

// Seat is one player's place.
type Seat struct {
	Name   string
	House  bool
	Claim  string
	Ready  bool
	Hand   []Card
	Points int
	Wins   int
}

// Check reports whether the seat exists and the name can be shown.
func (s Sitting) Check() error {
	switch {
	case s.Seat != 0 && s.Seat != 1:
		return errNoSeat
	case strings.TrimSpace(s.Name) == "" || utf8.RuneCountInString(s.Name) > maxName:
		return bus.ErrBadPayload.Withf("a name has 1 to %d characters", maxName)
	}
	return nil
}

func (t *Table) vacancy(_ *lifecycle.Context, s Sitting) (Invitation, error) {
	if s.Seat != 0 && s.Seat != 1 {
		return Invitation{}, errNoSeat
	}
	seat := t.Seats[s.Seat]
	seated := s.Claim != "" && s.Claim == seat.Claim
	if seat.Name != "" && !seated {
		return Invitation{}, errors.New("the table is full")
	}
	return Invitation{From: t.Seats[1-s.Seat].Name, Seated: seated}, nil
}

func (t *Table) sit(ctx *lifecycle.Context, s Sitting) error {
	if err := s.Check(); err != nil {
		return err
	}
	if invitation, err := t.vacancy(ctx, s); err != nil || invitation.Seated {
		return err
	}
	t.Seats[s.Seat] = Seat{Name: s.Name, House: s.House, Claim: s.Claim}
	if t.Seats[1-s.Seat].Name != "" {
		t.deal(ctx)
	}
	t.announce(ctx)
	return nil
}

// ready deals again once both players have seen enough of the result.
func (t *Table) ready(ctx *lifecycle.Context, _ bus.None) error {
	seat, err := seatOf(ctx)
	if err != nil {
		return err
	}
	if !t.over() {
		return errNotOver
	}
	t.Seats[seat].Ready = true
	if other := t.Seats[1-seat]; other.Ready || other.House {
		t.deal(ctx)
	}
	t.announce(ctx)
	return nil
}

func (t *Table) deal(ctx *lifecycle.Context) {
	t.Stock = shuffledDeck(ctx.Rand())
	t.Trump, t.Trick, t.Turn = t.Stock[len(t.Stock)-1], [2]Card{}, t.Deals%2
	t.Deals++
	t.Seats[0].Points, t.Seats[1].Points = 0, 0
	t.Seats[0].Ready, t.Seats[1].Ready = false, false
	for range handSize {
		t.draw()
	}
}

// draw gives each seat a card, starting with the one whose turn it is.
func (t *Table) draw() {
	if len(t.Stock) == 0 {
		return
	}
	for i, seat := range []*Seat{&t.Seats[t.Turn], &t.Seats[1-t.Turn]} {
		seat.Hand = append(seat.Hand, t.Stock[i])
	}
	t.Stock = t.Stock[2:]
}

func (t *Table) play(ctx *lifecycle.Context, move Move) error {
	seat, err := seatOf(ctx)
	switch {
	case err != nil:
		return err
	case t.Seats[seat].House:
		return errors.New("the house plays this seat")
	case move.Moment != 0 && move.Moment != t.moment():
		return errors.New("that move was for another turn")
	case seat != t.Turn:
		return errors.New("it is not your turn")
	case !slices.Contains(t.Seats[seat].Hand, move.Card):
		return fmt.Errorf("you do not hold %.8q", move.Card)
	}
	t.lay(ctx, move.Card)
	return nil
}

func seatOf(ctx *lifecycle.Context) (int, error) {
	user, _ := ctx.Player()
	if seat := slices.Index(Users[:], user); seat >= 0 {
		return seat, nil
	}
	return 0, bus.ErrForbidden.Withf("only the players %s and %s have a seat", Users[0], Users[1])
}

// lay plays a card from the hand whose turn it is.
func (t *Table) lay(ctx *lifecycle.Context, card Card) {
	seat, led := t.Turn, t.led()
	t.Seats[seat].Hand = slices.DeleteFunc(t.Seats[seat].Hand, func(c Card) bool { return c == card })
	t.Trick[seat], t.Trick[1-seat] = card, led
	if led == "" || !card.beats(led, t.Trump) {
		t.Turn = 1 - seat
	}
	if led != "" {
		t.Seats[t.Turn].Points += led.points() + card.points()
		t.draw()
	}
	for i := range t.Seats {
		if t.over() && t.Seats[i].Points > t.Seats[1-i].Points {
			t.Seats[i].Wins++
		}
	}
	t.announce(ctx)
}

// led returns the card that waits for an answer, if one does.
func (t *Table) led() Card {
	if t.Trick[t.Turn] != "" {
		return ""
	}
	return t.Trick[1-t.Turn]
}

func (t *Table) unplayed() int { return len(t.Stock) + len(t.Seats[0].Hand) + len(t.Seats[1].Hand) }
func (t *Table) over() bool    { return t.Deals > 0 && t.unplayed() == 0 }

// moment counts the deals and the cards played.
func (t *Table) moment() int { return t.Deals*(1+deckSize) - t.unplayed() }

// announce tells each player what that player may know, and wakes the house on its turn.
func (t *Table) announce(ctx *lifecycle.Context) {
	for seat, user := range Users {
		Holding.For(user).Raise(ctx, Hand{t.Seats[seat].Hand})
	}
	Changed.Raise(ctx, t.public())
	if next := t.Seats[t.Turn]; next.House && len(next.Hand) > 0 {
		lifecycle.Schedule(ctx, houseMoves, bus.None{}, lifecycle.Timer{After: housePause})
	}
}

func (t *Table) public() Public {
	p := Public{Trump: t.Trump, Stock: len(t.Stock), Trick: t.Trick, Turn: t.Turn, Over: t.over(), Moment: t.moment()}
	for i, s := range t.Seats {
		p.Seats[i] = PublicSeat{Name: s.Name, Cards: len(s.Hand), Points: s.Points, Wins: s.Wins, Ready: s.Ready}
	}
	return p
}

func (t *Table) view(ctx *lifecycle.Context, _ bus.None) (View, error) {
	seat, err := seatOf(ctx)
	if err != nil {
		return View{}, err
	}
	// A watch asks again whenever a player arrives or leaves.
	other := t.Seats[1-seat]
	alone := other.Name != "" && !other.House && !slices.Contains(ctx.Players(), Users[1-seat])
	return View{Table: t.public(), Seat: seat, Hand: Hand{t.Seats[seat].Hand}, Alone: alone}, nil
}
