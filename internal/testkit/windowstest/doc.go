// Package windowstest does to a game what Windows and its other programs do. On other systems it is empty.
package windowstest
