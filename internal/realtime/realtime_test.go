package realtime

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestSleepCountsAndAClockSetBackDoesNot(t *testing.T) {
	assert.Equal(t, time.Hour, passed(time.Second, time.Hour), "asleep")
	assert.Equal(t, time.Second, passed(time.Second, -time.Hour), "set back")
	assert.Equal(t, time.Second, passed(time.Second, time.Second+time.Millisecond), "slewed")
}
