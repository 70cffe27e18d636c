// Visits the shop of shop_test.go. The arguments are the name of a part, and the owner's URL.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json;
using Reprise;
using ShopClient;

static class Shop
{
    sealed class Mine
    {
        public List<int> Bag = new List<int> { 1 };
        public string Pet = "cat";
    }

    static Client game;

    static void Until(Func<bool> done)
    {
        for (; !done(); Thread.Sleep(1)) game.Poll();
    }

    static T Finish<T>(T task) where T : Task
    {
        Until(() => task.IsCompleted);
        task.GetAwaiter().GetResult();
        return task;
    }

    static void Same(object want, object got)
    {
        string a = JsonConvert.SerializeObject(want), b = JsonConvert.SerializeObject(got);
        if (a != b) throw new Exception($"want {a}, and got {b}");
    }

    static void Values()
    {
        var sent = new Everything
        {
            AName = "2020-01-01T00:00:00.000+02:00", Big = ulong.MaxValue, Quoted = long.MinValue.ToString(), Huge = BigInteger.Pow(2, 80),
            Speeds = new List<double> { double.NaN, double.NegativeInfinity, 1e20, 0.1 + 0.2 }, Note = "é😀\u2028\r\n",
            By = new Dictionary<string, long> { { "$ref", 1 }, { "$type", (1L << 53) + 1 } },
            Held = new Item { Sack = new Sack { Items = new List<Item> { new Item { Sword = new Sword { Edge = 3 } }, null } } },
            Place = new D { X = 0.1f, Y = -1 },
        };
        Same(sent, Finish(game.Call(Topics.ShopEcho, sent)).Result);

        var names = new Dictionary<string, string> { { "$id", "a" }, { "$ref", "b" } };
        Finish(game.PutRecord("names", names));
        Same(names, Finish(game.GetRecord<Dictionary<string, string>>("names")).Result);
        var mine = new Mine { Bag = { 2 }, Pet = null };
        Finish(game.PutRecord("mine", mine));
        Same(mine, Finish(game.GetRecord<Mine>("mine")).Result);

        var code = 0;
        try { game.Call(Topics.ShopWrite, new Edit { Text = new string('é', 600000) }); }
        catch (Refusal refusal) { code = refusal.Code; }
        Same(413, code);
    }

    static void Patches()
    {
        string want = string.Concat(Enumerable.Range(0, 20000).Select(i => "é" + i)), seen = "";
        Finish(game.Call(Topics.ShopWrite, new Edit { Text = want }));
        game.Watch(Topics.ShopSign, null, (sign, seq) => seen = sign);
        for (var i = 0; i < 60; i++)
        {
            int at = i * 7919 % 100000, cut = i % 5;
            var text = "ü" + new string('x', i * 3);
            want = want.Remove(at, cut).Insert(at, text);
            Finish(game.Call(Topics.ShopWrite, new Edit { At = at, Cut = cut, Text = text }));
            Until(() => seen == want);
        }
    }

    static void Backlog()
    {
        var seen = new[] { -1, -1, -1 }; // when these begin again all at once, the rate turns some away
        foreach (var i in Enumerable.Range(0, seen.Length))
        {
            game.Watch(Topics.ShopSales, null, (sales, seq) => seen[i] = sales.Count);
            Until(() => seen[i] == 0);
            Thread.Sleep(50);
        }
        var calls = new List<Task> { game.Call(Topics.ShopSell, 0) };
        Until(() => game.State == State.Connecting);
        while (calls.Count < 100) calls.Add(game.Call(Topics.ShopSell, calls.Count));
        foreach (var call in calls) Finish(call);
        Until(() => seen.All(sales => sales == 100));
    }

    static void Burst()
    {
        Until(() => game.State == State.Connected);
        var sales = Enumerable.Range(0, 30).ToList();
        foreach (var call in sales.Select(i => game.Call(Topics.ShopSell, i)).ToList()) Finish(call);
        Same(sales, Finish(game.Call(Topics.ShopSales)).Result);
    }

    /// <summary>Returns why a client gives up.</summary>
    static string FailureOf(Options options)
    {
        using (var client = new Client(options))
        {
            for (; client.State != State.Closed; Thread.Sleep(1)) client.Poll();
            try { client.Quit(); }
            catch (ObjectDisposedException closed) { Same(true, closed.Message.Contains(client.Failure.Message)); }
            return client.Failure.Message;
        }
    }

    static void Mistakes()
    {
        var mistakes = new Dictionary<string, Options>
        {
            { "starts with nats:", new Options() },
            { "password is wrong", new Options { Url = url, Player = "ann", Password = "wrong" } },
            { "Options.Player", new Options { Url = "nats://ann:any@" + url.Split('@')[1] } },
        };
        foreach (var mistake in mistakes)
        {
            mistake.Value.Patience = TimeSpan.MaxValue;
            var said = FailureOf(mistake.Value);
            if (!said.Contains(mistake.Key)) throw new Exception(said);
        }
    }

    static void Quit()
    {
        var ends = 0;
        game.Watch(Topics.ShopSales, null, (sales, seq) => game.Quit(), ended: () =>
        {
            ends++;
            throw new InvalidOperationException();
        });
        try { Until(() => false); }
        catch (InvalidOperationException) { game.Poll(); }
        Same(1, ends);
    }

    static void Silence()
    {
        Until(() => game.State == State.Connected);
        game.Call(Topics.ShopSell, 0);
        Until(() => game.State == State.Connecting);
    }

    static void Takeover()
    {
        Same("no host is there", FailureOf(new Options { Url = url, Player = "bob", Password = "any", Patience = TimeSpan.Zero }));
        Finish(game.Call(Topics.ShopSell, 0));
    }

    static string url;

    static void Main(string[] args)
    {
        url = args[1];
        var isOwner = new[] { "values", "patches", "quit" }.Contains(args[0]);
        game = new Client(isOwner ? new Options { Url = url } : new Options { Url = url, Player = "ann", Password = "any" });
        new Action[] { Values, Patches, Backlog, Burst, Mistakes, Quit, Silence, Takeover }.Single(part => part.Method.Name.ToLowerInvariant() == args[0])();
        Console.WriteLine("done");
    }
}
