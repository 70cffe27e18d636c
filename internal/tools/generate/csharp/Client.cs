using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Reprise
{
    public sealed class Options
    {
        /// <summary>The URL that "reprise url" prints, or the server's public one for a player.</summary>
        public string Url;
        /// <summary>Gives the URL for each attempt to connect, in place of Url. It runs on another thread.</summary>
        public Func<string> Locate;
        /// <summary>A player's name and password. With none, the client is the owner whose credential is in the URL.</summary>
        public string Player, Password;
        /// <summary>By default the one in the owner's credential, or else "app".</summary>
        public string Namespace;
        /// <summary>For how long it tries to connect, or to connect again. A wrong Url or password at the first attempt closes the client at once.</summary>
        public TimeSpan Patience = TimeSpan.FromMinutes(1);
    }

    public enum State { Connecting, Connected, Closed }

    /// <summary>
    /// A client of a game. Use it on one thread, and call Poll there on each frame: every
    /// callback runs, and every task completes, inside Poll. No method waits for the network.
    /// </summary>
    public sealed partial class Client : IDisposable
    {
        const int ResendAfter = 5000, MaxCalls = 10000, MaxPerPoll = 10000;

        public State State { get; private set; }
        /// <summary>Why the last connection, or attempt at one, has failed.</summary>
        public Exception Failure { get; private set; }

        readonly Options options;
        readonly LinkedList<Waiting> calls = new LinkedList<Waiting>();
        readonly List<Watch> watches = new List<Watch>();
        readonly List<Action<Link>> standing = new List<Action<Link>>(); // what each new link needs
        readonly Stopwatch unlinked = Stopwatch.StartNew(), unanswered = new Stopwatch();
        Link link;
        Task<Link> linking;
        bool wasLinked;
        int pause; // before the next attempt, in milliseconds

        sealed class Waiting
        {
            public string Topic, Text, To, Reply, Id = Guid.NewGuid().ToString("N");
            public readonly TaskCompletionSource<JToken> Answer = new TaskCompletionSource<JToken>();
        }

        /// <summary>Begins to connect. What is sent meanwhile waits its turn.</summary>
        public Client(Options options)
        {
            this.options = options;
            Relink();
        }

        public void Poll()
        {
            if (State == State.Closed) return;
            var failure = link?.Connection.Failure; // asked first, since what came before it is still to be delivered
            if (link == null) PollLinking();
            else if (link.Deliver(MaxPerPoll) && failure != null && State != State.Closed)
            {
                Failure = failure;
                unlinked.Restart();
                Relink();
            }
            else if (calls.Count > 0 && unanswered.ElapsedMilliseconds > ResendAfter) SendCalls();
            foreach (var watch in watches.ToArray()) watch.Poll();
            PollProcess();
        }

        void Relink()
        {
            link = null;
            State = State.Connecting;
            var delay = pause;
            pause = Math.Min(2 * pause + 50, 2000);
            linking = Task.Delay(delay).ContinueWith(_ => new Link(options), TaskScheduler.Default);
        }

        void PollLinking()
        {
            if (linking.IsFaulted)
            {
                Failure = linking.Exception.GetBaseException();
                var isMistake = Failure is ArgumentException || (Failure as Refusal)?.Code == 403;
                if (isMistake && !wasLinked && options.Locate == null) Close(Failure);
                else if (unlinked.Elapsed < options.Patience) Relink();
                else Close(new IOException("the game's host is gone: " + Failure.Message, Failure));
            }
            else if (linking.IsCompleted)
            {
                link = linking.Result;
                State = State.Connected;
                wasLinked = true;
                pause = 50;
                foreach (var setUp in standing.ToArray()) setUp(link);
                foreach (var watch in watches) watch.Begin(link);
                SendCalls();
            }
        }

        /// <summary>Disconnects. Calls that have no reply yet fail, though they may have been applied.</summary>
        public void Dispose() => Close(new ObjectDisposedException(nameof(Client)));

        void CheckOpen()
        {
            if (State == State.Closed) throw new ObjectDisposedException(nameof(Client), "the client has closed" + (Failure == null ? "" : "; its last failure: " + Failure.Message));
        }

        void Close(Exception cause)
        {
            State = State.Closed;
            linking.ContinueWith(last => last.Result.Connection.Close(cause), CancellationToken.None, TaskContinuationOptions.OnlyOnRanToCompletion, TaskScheduler.Default);
            while (calls.Count > 0) Settle(calls.First, null, cause);
        }

        /// <summary>
        /// Sends a command, and completes once it is on disk. Calls are applied in order and once
        /// each, also across a lost connection or a crash of the host. A refusal is a Refusal.
        /// </summary>
        public Task Call<P>(Command<P> command, P payload = default(P), Guid? to = null) => Request(command.Name, Json.Write(payload), to);

        public Task<A> Call<P, A>(Query<P, A> query, P payload = default(P), Guid? to = null) => Then(Request(query.Name, Json.Write(payload), to), Json.As<A>);

        /// <summary>Is like await, but goes on inside Poll whatever the thread's context.</summary>
        static Task<T> Then<T>(Task<JToken> answer, Func<JToken, T> convert) =>
            answer.ContinueWith(done => convert(done.GetAwaiter().GetResult()), CancellationToken.None, TaskContinuationOptions.ExecuteSynchronously, TaskScheduler.Default);

        Task<JToken> Request(string topic, string text, Guid? to = null)
        {
            CheckOpen();
            if (calls.Count >= MaxCalls) throw new Refusal(429, MaxCalls + " calls are waiting for their replies already");
            if (calls.Count == 0) unanswered.Restart();
            var call = calls.AddLast(new Waiting { Topic = topic, Text = text, To = to?.ToString() });
            Send(call);
            return call.Value.Answer.Task;
        }

        void SendCalls()
        {
            unanswered.Restart();
            for (var call = calls.First; call != null; call = call.Next) Send(call);
        }

        void Send(LinkedListNode<Waiting> node)
        {
            var call = node.Value;
            var on = link;
            if (on == null) return;
            if (!on.Hears(call.Reply)) call.Reply = on.ReplySubject(reply => Settle(node, reply.Text, reply.Refusal)); // the reply to any copy will do
            on.Send(call.Topic, call.Text, call.Reply, "Nats-Msg-Id", call.Id, "Reprise-To", call.To, "Reprise-Wait", "1");
        }

        void Settle(LinkedListNode<Waiting> call, string answer, Exception failure)
        {
            if (call.List == null) return;
            link?.Forget(call.Value.Reply);
            if (call == calls.First) unanswered.Restart();
            calls.Remove(call);
            if (failure != null) call.Value.Answer.SetException(failure);
            else call.Value.Answer.SetResult(Json.Read(answer));
        }

        /// <summary>Has something done now and on each later link, until the result is disposed of.</summary>
        IDisposable KeepUp(Func<Link, Action> begin)
        {
            Action end = null;
            Action<Link> setUp = on => end = begin(on);
            standing.Add(setUp);
            if (link != null) setUp(link);
            return new Ending(() =>
            {
                if (standing.Remove(setUp)) end?.Invoke();
            });
        }

        sealed class Ending : IDisposable
        {
            readonly Action end;
            public Ending(Action end) { this.end = end; }
            public void Dispose() => end();
        }

        /// <summary>Hears an event from now on. Those in a lost connection's gap are missed, so watch for state.</summary>
        public IDisposable Subscribe<P>(Event<P> topic, Action<P, ulong> hear) => KeepUp(on =>
        {
            Action end = null;
            foreach (var prefix in on.EventPrefixes)
            {
                end += on.Listen(prefix + topic.Name, message =>
                {
                    if (message.Header("Reprise-Kind") == "event") hear(Json.As<P>(Json.Read(message.Text)), message.Seq);
                });
            }
            return end;
        });

        /// <summary>
        /// Gives a query's answer and its seq, at once and after each change. With no callback for them, Poll throws the game's refusals.
        /// The callback ended runs when the game has quit, or the query cannot be watched.
        /// </summary>
        public IDisposable Watch<P, A>(Query<P, A> query, P payload, Action<A, ulong> see, Action<Refusal> refused = null, Guid? to = null, Action ended = null)
        {
            CheckOpen();
            var watch = new Watch
            {
                Topic = query.Name, Text = Json.Write(payload), To = to?.ToString(),
                See = (answer, seq) => see(Json.As<A>(answer), seq), Refused = refused ?? (refusal => throw refusal),
            };
            var ending = new Ending(() =>
            {
                watches.Remove(watch);
                watch.Cancel();
            });
            watch.Over = () =>
            {
                ending.Dispose();
                ended?.Invoke();
            };
            watches.Add(watch);
            if (link != null) watch.Begin(link);
            return ending;
        }

        public Task SetFocus(bool hasFocus) => Request("application.changed", Json.Write(new { subject = "focus", has_focus = hasFocus }));

        /// <summary>Asks the game to save and quit.</summary>
        public Task Quit() => Request("application.quit", Json.Write(new { subject = "application" }));
    }
}
