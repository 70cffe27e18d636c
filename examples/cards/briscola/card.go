package briscola

import (
	"math/rand/v2"
	"strings"
)

// Card is a rank and a suit, such as "AS" for the ace of spades.
type Card string

const (
	ranks = "24567JQK3A" // weakest first
	suits = "SHDC"

	deckSize = len(ranks) * len(suits)
)

func (c Card) suit() byte    { return c[1] }
func (c Card) strength() int { return strings.IndexByte(ranks, c[0]) }

var pointsByRank = map[byte]int{'A': 11, '3': 10, 'K': 4, 'Q': 3, 'J': 2}

func (c Card) points() int { return pointsByRank[c[0]] }

// beats reports whether c takes a trick in which the other card was led.
func (c Card) beats(led, trump Card) bool {
	if c.suit() == led.suit() {
		return c.strength() > led.strength()
	}
	return c.suit() == trump.suit()
}

func shuffledDeck(r *rand.Rand) []Card {
	var deck []Card
	for _, suit := range suits {
		for _, rank := range ranks {
			deck = append(deck, Card([]rune{rank, suit}))
		}
	}
	r.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}
