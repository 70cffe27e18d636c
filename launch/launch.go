// Package launch is for a game that a player starts with a double-click: its
// working folder is often not writable, and nobody sees its standard error.
//
//	dir, err := launch.Dir(game.Name)
//	if err == nil {
//		err = play(dir)
//	}
//	if err != nil {
//		launch.ShowError(game.Name, err)
//		log.Fatal(err)
//	}
//
// A game on cli.Main gets both from cli.Default. This package links no NATS and no command line.
package launch
