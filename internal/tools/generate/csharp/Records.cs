using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json;

namespace Reprise
{
    /// <summary>A point, such as a save, at which the game waits for this process.</summary>
    public sealed class Barrier
    {
        [JsonProperty("barrier")] public ulong Number;
        /// <summary>"boot", "scene", "save", "load" or "quit".</summary>
        [JsonProperty("stage")] public string Stage;
        [JsonProperty("processes")] public List<string> Processes;
        [JsonProperty("scenes")] public List<string> Scenes;
        [JsonProperty("leaving")] public List<string> Leaving;
        [JsonProperty("slot")] public string Slot;
    }

    // This part keeps the engine's own state in the game.
    public sealed partial class Client
    {
        readonly Queue<Barrier> barriers = new Queue<Barrier>();
        string process;
        Func<Barrier, Task> atBarrier;
        Task atWork; // on the first of the barriers

        /// <summary>Gives the state of a record, or the type's default if the game has none.</summary>
        public Task<T> GetRecord<T>(string key) => Request("record.get", Json.Write(new { key })).ContinueWith(
            done => (done.Exception?.InnerException as Refusal)?.Code == 404 ? default(T) : Json.As<T>(done.GetAwaiter().GetResult()["state"]),
            CancellationToken.None, TaskContinuationOptions.ExecuteSynchronously, TaskScheduler.Default);

        /// <summary>Keeps any value in the game, which saves and loads it. Its type is its key, unless one is given.</summary>
        public Task PutRecord(string key, object state, string type = null, string scene = null, bool profile = false) =>
            Request("record.put", Json.Write(new { key, type = type ?? key, process, scene, profile, state = Json.Whole(state) }));

        /// <summary>Takes part in every barrier: the game waits for the task that atBarrier returns. It joins again on each new connection.</summary>
        public Task Join(string name, Func<Barrier, Task> atBarrier)
        {
            if (process != null) throw new InvalidOperationException("the client has joined already");
            process = name;
            this.atBarrier = atBarrier;
            var joined = new TaskCompletionSource<Task>();
            KeepUp(on =>
            {
                var end = on.Listen(on.SendPrefix + "lifecycle.barrier", message => barriers.Enqueue(Json.As<Barrier>(Json.Read(message.Text))));
                joined.TrySetResult(Request("lifecycle.join", Json.Write(new { process })));
                return end;
            });
            return joined.Task.Unwrap();
        }

        void PollProcess()
        {
            while (barriers.Count > 0 && State != State.Closed)
            {
                var barrier = barriers.Peek();
                if (barrier.Processes.Contains(process))
                {
                    if (!(atWork = atWork ?? Attempt(barrier)).IsCompleted) return;
                    var error = atWork.IsCanceled ? "it was cancelled" : atWork.Exception?.GetBaseException().Message;
                    Request("lifecycle.arrive", Json.Write(new { process, barrier = barrier.Number, error }));
                    atWork = null;
                }
                barriers.Dequeue();
            }
        }

        async Task Attempt(Barrier barrier) => await atBarrier(barrier);
    }
}
