// Arena is a small real-time game, here without a window. Watch a bot play it:
//
//	arena demo --for 10s     # in one process
//	arena trio --for 10s     # in three: the host, the monsters' AI and the bot
package main

import "github.com/reprise/reprise/examples/arena/command"

func main() { command.Main() }
