// Connects to a URL as a player, and does nothing until the connection is found to be dead.

using System;
using System.Threading;
using Reprise;

static class Wait
{
    static void Main(string[] args)
    {
        using (var game = new Client(new Options { Url = args[0], Player = "ann", Password = "any" }))
        {
            for (; game.State != State.Connected; Thread.Sleep(10)) game.Poll();
            for (; game.State == State.Connected; Thread.Sleep(10)) game.Poll();
            Console.WriteLine("connecting again: " + game.Failure.Message);
        }
    }
}
