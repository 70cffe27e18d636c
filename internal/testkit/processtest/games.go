package processtest

import "os"

// No test, and no program that it starts, sees the games that the user has played.
// Their folder is beside the test binary, where go test removes it.
func init() {
	self, err := os.Executable()
	if err == nil {
		err = os.Setenv("REPRISE_GAMES", self+".games")
	}
	if err != nil {
		panic(err)
	}
}
