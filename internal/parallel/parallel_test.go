package parallel_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/parallel"
)

func TestSharesCoverEverythingOnce(t *testing.T) {
	for _, n := range []int{0, 1, 9, 10, 19, 20, 21, 1000, 1009} {
		visits := make([]int, n)
		require.NoError(t, parallel.Shares(n, 10, func(from, to int) error {
			for i := from; i < to; i++ {
				visits[i]++
			}
			return nil
		}))
		assert.Equal(t, slices.Repeat([]int{1}, n), visits)
	}
}

func TestTheEarliestErrorWins(t *testing.T) {
	err := parallel.Shares(1000, 10, func(from, _ int) error {
		if from >= 500 {
			return fmt.Errorf("share at %d", from)
		}
		return nil
	})
	assert.EqualError(t, err, "share at 500")
}
