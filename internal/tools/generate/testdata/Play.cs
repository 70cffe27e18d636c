// Plays a level of Sokoban through a kill of its host. The arguments are the program, a data folder, a file of levels and the moves.

using System;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Reprise;
using SokobanClient;

static class Play
{
    sealed class Mine { public ulong Score; }

    static Client game;

    static void Until(Func<bool> done)
    {
        for (; !done(); Thread.Sleep(2)) game.Poll();
    }

    static T Finish<T>(T task) where T : Task
    {
        Until(() => task.IsCompleted);
        task.GetAwaiter().GetResult();
        return task;
    }

    static void Check(bool holds, string what)
    {
        if (!holds) throw new Exception("it does not hold that " + what);
    }

    static void Main(string[] args)
    {
        Func<Node> start = () => new Node(args[0], args[1], "--levels", args[2]);
        var moves = args[3].Select(dir => new Heading { Dir = dir.ToString() }).ToArray();
        var host = start();
        game = new Client(new Options { Locate = () => host.Locate() });
        var engine = Thread.CurrentThread;
        Status board = null;
        int solved = 0, boots = 0, ends = 0;
        game.Watch(Topics.SokobanGet, null, (answer, seq) =>
        {
            Check(Thread.CurrentThread == engine, "callbacks run on the engine's thread");
            board = answer;
        }, ended: () => ends++);
        game.Subscribe(Topics.SokobanSolved, (solution, seq) => solved++);

        var mine = new Mine { Score = (1UL << 63) + 1 };
        Finish(game.Join("ui", async barrier =>
        {
            if (barrier.Stage == "boot") boots++;
            if (barrier.Stage == "save") await game.PutRecord("mine", mine);
            if (barrier.Stage == "load") mine = await game.GetRecord<Mine>("mine");
        }));
        var refused = game.Call(Topics.SokobanMove, new Heading { Dir = "sideways" });
        Until(() => refused.IsCompleted);
        Check(refused.Exception.InnerException is Refusal, "a wrong move is refused");

        var calls = moves.Take(moves.Length - 1).Select(move => game.Call(Topics.SokobanMove, move)).ToArray();
        Finish(calls[1]);
        host.Process.Kill();
        host.Process.WaitForExit();
        host = start();
        foreach (var call in calls) Finish(call);
        Until(() => boots == 2);
        Finish(game.Call(Topics.SokobanMove, moves.Last()));
        Until(() => board.Solved && solved > 0);
        Check(board.Moves == moves.Length, "no move is lost or doubled");
        Check(board.Board.SequenceEqual(Finish(game.Call(Topics.SokobanGet)).Result.Board), "the watch has the board");

        Finish(game.Call(Topics.SaveWrite, new RepriseSaveRequest { Slot = "won" }));
        mine = null;
        Finish(game.Call(Topics.SaveLoad, new RepriseSlotRequest { Slot = "won" }));
        Check(mine.Score == (1UL << 63) + 1, "a record comes back");
        Check(Finish(game.GetRecord<Mine>("lost")).Result == null, "a missing record is null");

        Finish(game.SetFocus(false));
        Check(!Finish(game.Call(Topics.ApplicationGet, new About { Subject = "focus" })).Result.HasFocus, "the focus is lost");
        Finish(game.Quit());
        Until(() => host.Process.HasExited && ends == 1);
        Check(host.Process.ExitCode == 0, "the game quits");
        game.Dispose();

        host = start();
        host.Dispose();
        Check(host.Process.ExitCode == 0, "a node that is disposed of quits");

        host = new Node(args[0], args[1], "--levels", "lost.sok");
        using (game = new Client(new Options { Locate = host.Locate })) Until(() => game.Failure?.Message.Contains("lost.sok") == true);
        Console.WriteLine("solved");
    }
}
