package docker

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// Stats is a running container's use of CPU, memory and network.
type Stats struct {
	// CPUPercent is relative to one core, and measured over about a second.
	CPUPercent       float64 `json:"cpu_percent"`
	MemoryBytes      uint64  `json:"memory_bytes"`
	MemoryLimitBytes uint64  `json:"memory_limit_bytes"`
	ReceivedBytes    uint64  `json:"received_bytes"`
	SentBytes        uint64  `json:"sent_bytes"`
	Processes        uint64  `json:"processes"`
}

// Stats takes two samples, so it needs a second or two.
func (e *Client) Stats(ctx context.Context, id string) (Stats, error) {
	return e.stats(ctx, id, client.ContainerStatsOptions{IncludePreviousSample: true})
}

// Memory returns the bytes that a running container uses, or 0 if the engine cannot tell.
// It takes one sample, so unlike Stats it answers at once.
func (e *Client) Memory(ctx context.Context, id string) (uint64, error) {
	if c, err := e.Capabilities(ctx); err == nil && c.SharedCgroup {
		return 0, nil
	}
	stats, err := e.stats(ctx, id, client.ContainerStatsOptions{})
	return stats.MemoryBytes, err
}

// CPUTime returns the processor time that a running container has used since it started.
func (e *Client) CPUTime(ctx context.Context, id string) (time.Duration, error) {
	raw, err := e.rawStats(ctx, id, client.ContainerStatsOptions{})
	return time.Duration(raw.CPUStats.CPUUsage.TotalUsage), err
}

func (e *Client) rawStats(ctx context.Context, id string, options client.ContainerStatsOptions) (container.StatsResponse, error) {
	return call(ctx, e, queryTimeout, func(ctx context.Context, c *client.Client) (raw container.StatsResponse, err error) {
		result, err := c.ContainerStats(ctx, id, options)
		if err != nil {
			return raw, err
		}
		defer result.Body.Close()
		err = json.NewDecoder(result.Body).Decode(&raw)
		return raw, err
	})
}

func (e *Client) stats(ctx context.Context, id string, options client.ContainerStatsOptions) (Stats, error) {
	raw, err := e.rawStats(ctx, id, options)
	// As docker stats does, leave out the page cache that the kernel can take back.
	memory, now, before := raw.MemoryStats, raw.CPUStats, raw.PreCPUStats
	cache := max(memory.Stats["inactive_file"], memory.Stats["total_inactive_file"])
	stats := Stats{
		MemoryBytes: memory.Usage - min(cache, memory.Usage), MemoryLimitBytes: memory.Limit, Processes: raw.PidsStats.Current,
	}
	if now.SystemUsage > before.SystemUsage && now.CPUUsage.TotalUsage > before.CPUUsage.TotalUsage {
		share := float64(now.CPUUsage.TotalUsage-before.CPUUsage.TotalUsage) / float64(now.SystemUsage-before.SystemUsage)
		stats.CPUPercent = share * float64(now.OnlineCPUs) * 100
	}
	for _, network := range raw.Networks {
		stats.ReceivedBytes, stats.SentBytes = stats.ReceivedBytes+network.RxBytes, stats.SentBytes+network.TxBytes
	}
	return stats, err
}

// Usage is the disk space that one kind of object takes, such as images.
type Usage struct {
	Count            int64 `json:"count"`
	InUse            int64 `json:"in_use"`
	Bytes            int64 `json:"bytes"`
	ReclaimableBytes int64 `json:"reclaimable_bytes"`
}

// DiskUsage is the engine's disk space, by kind of object.
type DiskUsage struct {
	Images     Usage `json:"images"`
	Containers Usage `json:"containers"`
	Volumes    Usage `json:"volumes"`
	BuildCache Usage `json:"build_cache"`
}

const (
	diskUsageRetryInterval = 100 * time.Millisecond
	// maxRemovalRetries allows for a slow removal. Data that is missing for longer is damage, which the caller must see.
	maxRemovalRetries = 30
)

// DiskUsage has the engine add up its files, which can take long.
// It also returns the size of each volume that the engine can measure.
func (e *Client) DiskUsage(ctx context.Context) (DiskUsage, map[string]int64, error) {
	// An engine refuses to measure twice at once, so callers share one answer, which none of them may cancel.
	shared, err, _ := e.diskUsageCalls.Do("", func() (any, error) {
		options := client.DiskUsageOptions{Containers: true, Images: true, BuildCache: true, Volumes: true, Verbose: true}
		return e.requestDiskUsage(context.WithoutCancel(ctx), options)
	})
	r, _ := shared.(client.DiskUsageResult)
	return DiskUsage{
		Usage{r.Images.TotalCount, r.Images.ActiveCount, r.Images.TotalSize, r.Images.Reclaimable},
		Usage{r.Containers.TotalCount, r.Containers.ActiveCount, r.Containers.TotalSize, r.Containers.Reclaimable},
		Usage{r.Volumes.TotalCount, r.Volumes.ActiveCount, r.Volumes.TotalSize, r.Volumes.Reclaimable},
		Usage{r.BuildCache.TotalCount, r.BuildCache.ActiveCount, r.BuildCache.TotalSize, r.BuildCache.Reclaimable},
	}, volumeSizes(r), err
}

// VolumeSizes returns the size of each volume that the engine can measure. Unlike DiskUsage it returns when ctx ends.
func (e *Client) VolumeSizes(ctx context.Context) (map[string]int64, error) {
	r, err := e.requestDiskUsage(ctx, client.DiskUsageOptions{Volumes: true, Verbose: true})
	return volumeSizes(r), err
}

func volumeSizes(r client.DiskUsageResult) map[string]int64 {
	sizes := map[string]int64{}
	for _, volume := range r.Volumes.Items {
		if volume.UsageData != nil && volume.UsageData.Size >= 0 {
			sizes[volume.Name] = volume.UsageData.Size
		}
	}
	return sizes
}

// requestDiskUsage retries for as long as another program is measuring, until the context ends.
func (e *Client) requestDiskUsage(ctx context.Context, options client.DiskUsageOptions) (client.DiskUsageResult, error) {
	return call(ctx, e, actionTimeout, func(ctx context.Context, c *client.Client) (client.DiskUsageResult, error) {
		for {
			result, err := retryDuringRemoval(func() (client.DiskUsageResult, error) { return c.DiskUsage(ctx, options) })
			busy := err != nil && strings.Contains(err.Error(), "already running")
			if !busy {
				return result, err
			}
			time.Sleep(diskUsageRetryInterval)
		}
	})
}

// retryDuringRemoval repeats a request that lists or measures everything of a kind. With the containerd image store, Docker 28
// fails the whole request with "not found" if any container or image is removed meanwhile.
func retryDuringRemoval[T any](request func() (T, error)) (T, error) {
	for retries := 0; ; retries++ {
		result, err := request()
		if err == nil || !strings.Contains(err.Error(), "not found") || retries == maxRemovalRetries {
			return result, err
		}
		time.Sleep(diskUsageRetryInterval)
	}
}
